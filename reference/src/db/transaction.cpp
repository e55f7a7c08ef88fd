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

// An entry of Thread::transactions.
struct Enclosing {
  const Slots* slots;
  const Thread* owner;
  std::weak_ptr<OpenTransaction> transaction;
};
using EnclosingList = std::vector<Enclosing>;

const Enclosing* find_enclosing(const Slots& slots) {
  const auto* list = static_cast<const EnclosingList*>(Thread::current().principal().transactions.get());
  if (list == nullptr) return nullptr;
  const auto found = std::ranges::find(*list, &slots, &Enclosing::slots);
  return found != list->end() ? &*found : nullptr;
}

// On a copy, as tasks may share the list.
template <class Change>
void change_enclosing(const Change& change) {
  std::shared_ptr<const void>& shared = Thread::current().principal().transactions;
  EnclosingList list = shared ? *static_cast<const EnclosingList*>(shared.get()) : EnclosingList();
  change(list);
  shared = list.empty() ? nullptr : std::make_shared<const EnclosingList>(std::move(list));
}

}  // namespace

// Those who look at the server should see who holds its connections. But while the pool is exhausted, a round
// trip for that alone would hold up every waiter.
OpenTransaction::OpenTransaction(std::shared_ptr<Slots> slots, bool for_cursor)
    : slots_(std::move(slots)), owner_(&Thread::current().principal()) {
  PgConnection& connection = lease_.emplace(*slots_).connection();
  connection.begin();
  if (!for_cursor && !lease_->had_to_wait()) connection.announce_transaction();
}

std::shared_ptr<OpenTransaction> OpenTransaction::begin(const std::shared_ptr<Slots>& slots, bool joinable) {
  auto transaction = std::make_shared<OpenTransaction>(slots, !joinable);
  auto& all = own_transactions().get().all;
  std::erase_if(all, [](const auto& known) { return known.expired(); });
  all.push_back(transaction);
  Context::reclaim_on_close(transaction);
  if (joinable) {
    change_enclosing([&](EnclosingList& list) {
      std::erase_if(list, [&](const Enclosing& ended) { return ended.slots == slots.get(); });
      list.push_back({slots.get(), transaction->owner_, transaction});
    });
  }
  return transaction;
}

std::shared_ptr<OpenTransaction> OpenTransaction::current(const Slots& slots) {
  const Enclosing* enclosing = find_enclosing(slots);
  if (enclosing == nullptr) return nullptr;
  if (enclosing->owner != &Thread::current().principal()) {
    throw std::logic_error(
        "a task that was spawned inside a transaction cannot use that pool, as its statement would escape "
        "the transaction; run it on the transaction's own thread, spawn the task before begin() or after "
        "the commit, or use a VirtualThread for work that is meant to stand apart");
  }
  auto transaction = enclosing->transaction.lock();
  return transaction && transaction->is_open() ? transaction : nullptr;
}

bool OpenTransaction::encloses_caller(const Slots& slots) {
  const Enclosing* enclosing = find_enclosing(slots);
  return enclosing != nullptr &&
         (enclosing->owner != &Thread::current().principal() || current(slots) != nullptr);
}

void OpenTransaction::end() noexcept {
  if (!lease_) return;
  lease_.reset();
  if (owner_ != &Thread::current().principal()) return;
  change_enclosing([&](EnclosingList& list) {
    std::erase_if(list, [&](const Enclosing& known) { return known.transaction.lock().get() == this; });
  });
}

PgConnection& OpenTransaction::usable_connection() {
  if (owner_ != &Thread::current().principal())
    throw std::logic_error("a transaction or cursor belongs to the thread that began it");
  if (!lease_) throw DatabaseError("the transaction has ended");
  PgConnection& connection = lease_->connection();
  if (!connection.wire().broken() && !connection.in_transaction())
    throw DatabaseError("the transaction has ended on the server");
  return connection;
}

void OpenTransaction::commit(size_t level) {
  const CancelShield shield;
  try {
    PgConnection& connection = usable_connection();
    if (connection.wire().hung_up())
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
  end();
  for (Task& task : after_commit_) run_logged("a task after a commit", task);
}

void OpenTransaction::send_commit() {
  try {
    lease_->connection().commit();
  } catch (const DatabaseUnavailable& cause) {
    throw CommitUnknown(cause.what());
  }
}

void OpenTransaction::rollback(size_t level) noexcept {
  if (doom_ == nullptr) doom_ = "a nested transaction was rolled back";
  --depth_;
  if (level == kOutermost) end();
}

void OpenTransaction::reclaim() noexcept {
  if (!lease_) return;
  log(LogLevel::warning,
      std::string(Thread::current().activity) + " left a transaction or cursor open; it is rolled back");
  end();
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
