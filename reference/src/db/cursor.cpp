#include <algorithm>

#include "db/open_transaction.h"
#include "eleventh/threads/this_thread.h"

namespace eleventh {
namespace {

using detail::OpenTransaction;
using detail::PgConnection;

// A server-side cursor and not libpq's single-row mode: leaving early then costs nothing, and the connection
// can run other statements between rows. Batches grow towards this many bytes.
constexpr size_t kBatchBytes = 256UL << 10;

}  // namespace

Cursor::Cursor(std::shared_ptr<OpenTransaction> transaction, bool owns_it, std::string_view sql,
               Parameters parameters)
    : transaction_(std::move(transaction)),
      owns_transaction_(owns_it),
      name_(transaction_->new_cursor_name()) {
  if (owns_it) transaction_->enter();
  transaction_->run([&](PgConnection& connection) {
    return connection.query_unprepared("declare " + name_ + " no scroll cursor for " + std::string(sql),
                                       parameters);
  });
}

const Row* Cursor::next() {
  if (!transaction_) return nullptr;
  if (row_ && ++row_->index_ < rows_fetched_) return &*row_;
  if (const Row* row = last_batch_ ? nullptr : fetch()) return row;
  if (owns_transaction_) std::exchange(transaction_, nullptr)->commit(OpenTransaction::kOutermost);
  close();
  return nullptr;
}

const Row* Cursor::fetch() {
  row_.reset();
  const auto next_fetch = [&] { return "fetch " + std::to_string(batch_size_) + " from " + name_; };
  const Result batch = transaction_->run([&](PgConnection& connection) {
    Result rows =
        std::exchange(fetching_ahead_, false) ? connection.finish() : connection.script(next_fetch());
    const size_t bytes = PQresultMemorySize(rows.native_handle());
    last_batch_ = rows.size() < batch_size_;
    batch_size_ = std::clamp<size_t>(batch_size_ * kBatchBytes / bytes, 1, 8 * batch_size_);
    // Only a long result gains by it, and only a connection that is ours alone can be kept busy.
    if (owns_transaction_ && !last_batch_ && bytes > kBatchBytes / 4) {
      connection.send_ahead(next_fetch());
      fetching_ahead_ = true;
    }
    return rows;
  });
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
