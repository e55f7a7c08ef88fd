#include "db/open_transaction.h"
#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"
#include "eleventh/threads/thread_local.h"
#include "threads/thread.h"

namespace eleventh {
namespace detail {
namespace {

// A thread's transactions, which end with it.
struct OwnTransactions {
  ~OwnTransactions() {
    for (const auto& known : all) {
      if (const auto transaction = known.lock()) transaction->reclaim();
    }
  }
  std::vector<std::weak_ptr<OpenTransaction>> all;
};

const ThreadLocal<OwnTransactions>& own_transactions() {
  static const ThreadLocal<OwnTransactions> local;
  return local;
}

}  // namespace

OpenTransaction::OpenTransaction(std::shared_ptr<Slots> slots, bool joinable)
    : slots_(std::move(slots)), joinable_(joinable), owner_(&Thread::current()) {
  lease_.emplace(*slots_).connection().script("begin");
}

std::shared_ptr<OpenTransaction> OpenTransaction::begin(const std::shared_ptr<Slots>& slots, bool joinable) {
  auto transaction = std::make_shared<OpenTransaction>(slots, joinable);
  auto& all = own_transactions().get().all;
  std::erase_if(all, [](const auto& known) { return known.expired(); });
  all.push_back(transaction);
  Context::reclaim_on_close(transaction);
  return transaction;
}

std::shared_ptr<OpenTransaction> OpenTransaction::current(const Slots& slots) {
  const OwnTransactions* own = own_transactions().find();
  if (own == nullptr) return nullptr;
  for (const auto& known : own->all) {
    auto transaction = known.lock();
    if (transaction && transaction->is_open() && transaction->joinable_ &&
        transaction->slots_.get() == &slots) {
      return transaction;
    }
  }
  return nullptr;
}

PgConnection& OpenTransaction::usable_connection() {
  if (owner_ != &Thread::current())
    throw std::logic_error("a transaction or cursor belongs to the thread that began it");
  if (!lease_) throw DatabaseError("the transaction has ended");
  return lease_->connection();
}

void OpenTransaction::commit(size_t level) {
  const CancelShield shield;
  try {
    PgConnection& connection = usable_connection();
    if (connection.hung_up())
      throw DatabaseUnavailable("not committed: the connection to the database was lost");
    if (doom_ == nullptr && connection.transaction_failed()) doom_ = "a statement failed";
    if (doom_ == nullptr && level != depth_) doom_ = "a nested transaction is still open";
    if (doom_ != nullptr) throw DatabaseError(std::string("not committed: ") + doom_);
    if (level == kOutermost) send_commit();
  } catch (...) {
    rollback(level);
    throw;
  }
  if (--depth_ > 0) return;
  lease_.reset();
  for (Task& task : after_commit_) run_logged("a task after a commit", task);
}

void OpenTransaction::send_commit() {
  try {
    lease_->connection().script("commit");
  } catch (const DatabaseUnavailable& cause) {
    throw CommitUnknown(cause.what());
  }
}

void OpenTransaction::rollback(size_t level) noexcept {
  if (doom_ == nullptr) doom_ = "a nested transaction was rolled back";
  --depth_;
  if (level == kOutermost) lease_.reset();
}

void OpenTransaction::reclaim() noexcept {
  if (!lease_) return;
  log(LogLevel::warning,
      std::string(Thread::current().activity) + " left a transaction or cursor open; it is rolled back");
  lease_.reset();
}

}  // namespace detail

Transaction::Transaction(std::shared_ptr<detail::OpenTransaction> open)
    : open_(std::move(open)), level_(open_->enter()) {}

Result Transaction::query_with(std::string_view sql, Parameters parameters) {
  if (!open_) throw DatabaseError("the transaction has ended");
  return open_->run([&](detail::PgConnection& connection) { return connection.query(sql, parameters); });
}

void Transaction::commit() {
  if (!open_) throw DatabaseError("not committed: the transaction has ended");
  std::exchange(open_, nullptr)->commit(level_);
}

void Transaction::rollback() noexcept {
  if (open_) std::exchange(open_, nullptr)->rollback(level_);
}

}  // namespace eleventh
