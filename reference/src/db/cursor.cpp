// A cursor that has its connection to itself reads one stream of rows, which costs the server a quarter less
// than FETCH does. One that shares it is a cursor on the server, so that other statements can run in between.

#include <algorithm>
#include <atomic>

#include "db/open_transaction.h"
#include "db/sql_text.h"
#include "eleventh/threads/this_thread.h"

namespace eleventh {
namespace {

using detail::OpenTransaction;
using detail::OwnedResult;
using detail::PgConnection;

// Batches grow towards this many bytes.
constexpr size_t kBatchBytes = 256UL << 10;

struct RowOwner {
  void operator()(pg_result* /*row*/) { row.reset(); }
  OwnedResult row{nullptr, PQclear};
};

// A row of which the reader has kept no copy passes its owner on to the next, which saves an allocation.
std::shared_ptr<pg_result> unshared_owner(std::shared_ptr<pg_result> last) {
  if (last.use_count() != 1) return {nullptr, RowOwner()};
  std::atomic_thread_fence(std::memory_order_acquire);  // Another thread may just have dropped its copy.
  return last;
}

}  // namespace

Cursor::Cursor(std::shared_ptr<OpenTransaction> transaction, bool owns_it, std::string_view sql,
               Parameters parameters)
    : transaction_(std::move(transaction)),
      owns_transaction_(owns_it),
      name_(transaction_->new_cursor_name()) {
  if (owns_it) transaction_->enter();
  // DECLARE refuses a write, which a reader who leaves early would undo unawares.
  const std::vector<detail::SqlStatement> statements = detail::split_sql(sql);
  const bool may_stream = owns_it && statements.size() == 1 && statements.front().is_plain_query();
  streams_ = transaction_->run([&](PgConnection& connection) {
    if (may_stream && connection.try_stream(sql, parameters)) return true;
    connection.query_unprepared("declare " + name_ + " no scroll cursor for " + std::string(sql), parameters);
    return false;
  });
  // So that a statement that cannot begin fails here, as DECLARE does.
  if (streams_) first_row_waits_ = receive_row() != nullptr;
}

const Row* Cursor::next() {
  if (!transaction_) return nullptr;
  if (std::exchange(first_row_waits_, false)) return &*row_;
  if (row_ && ++row_->index_ < rows_fetched_) return &*row_;
  if (!last_batch_) {
    if (const Row* row = streams_ ? receive_row() : fetch()) return row;
  }
  if (owns_transaction_) std::exchange(transaction_, nullptr)->commit(OpenTransaction::kOutermost);
  close();
  return nullptr;
}

const Row* Cursor::receive_row() {
  std::shared_ptr<pg_result> owner = unshared_owner(row_ ? std::move(row_->result_) : nullptr);
  OwnedResult& row = std::get_deleter<RowOwner>(owner)->row;
  row.reset();
  last_batch_ = true;  // Stays so after a failure, which the commit then reports.
  row = transaction_->run([](PgConnection& connection) { return connection.wire().receive_row(); });
  if (!row) return nullptr;
  last_batch_ = false;
  return &row_.emplace(Row({std::move(owner), row.get()}, 0));
}

const Row* Cursor::fetch() {
  row_.reset();
  const Result batch = transaction_->run([&](PgConnection& connection) {
    return connection.script("fetch " + std::to_string(batch_size_) + " from " + name_);
  });
  last_batch_ = batch.size() < batch_size_;
  const size_t bytes = PQresultMemorySize(batch.native_handle());
  batch_size_ = std::clamp<size_t>(batch_size_ * kBatchBytes / bytes, 1, 8 * batch_size_);
  rows_fetched_ = batch.size();
  row_ = batch.first();
  return row_ ? &*row_ : nullptr;
}

void Cursor::close() noexcept {
  const std::shared_ptr<OpenTransaction> transaction = std::move(transaction_);
  if (!transaction || !transaction->is_open()) return;
  if (owns_transaction_) return transaction->rollback(OpenTransaction::kOutermost);
  const CancelShield shield;
  try {
    transaction->run([&](PgConnection& connection) { return connection.script("close " + name_); });
  } catch (const std::exception&) {
    // The transaction has failed, which its commit will report.
  }
}

}  // namespace eleventh
