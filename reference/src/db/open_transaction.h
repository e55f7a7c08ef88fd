#pragma once

#include <optional>

#include "db/lease.h"
#include "eleventh/lifecycle/context.h"

namespace eleventh::detail {

// A transaction on the server, shared by the Transactions and Cursors that take part in it. For one thread,
// and the work that it offloads.
class OpenTransaction final : public Reclaimable {
 public:
  // Only a `joinable` one is found by current(): writes must not land in a transaction that a cursor opened.
  static std::shared_ptr<OpenTransaction> begin(const std::shared_ptr<Slots>& slots, bool joinable);
  // The calling thread's, or null. Throws std::logic_error in a task that was spawned inside one.
  static std::shared_ptr<OpenTransaction> current(const Slots& slots);
  static bool encloses_caller(const Slots& slots);

  OpenTransaction(std::shared_ptr<Slots> slots, bool for_cursor);

  // Runs `statement` on the connection.
  template <class Statement>
  auto run(const Statement& statement) {
    PgConnection& connection = usable_connection();
    try {
      auto result = statement(connection);
      if (!connection.in_transaction())
        throw std::logic_error("end a transaction with commit() or rollback(), not SQL");
      return result;
    } catch (...) {
      // The server remembers the failures that it saw itself, and a savepoint can undo those.
      if (!connection.in_transaction() || !connection.transaction_failed()) doom_ = "a statement failed";
      throw;
    }
  }

  // One enter() for each Transaction, matched by a commit() or a rollback() with the level that it returned.
  static constexpr size_t kOutermost = 1;
  size_t enter() { return ++depth_; }
  void commit(size_t level);
  void rollback(size_t level) noexcept;
  void after_commit(Task task) { after_commit_.push_back(std::move(task)); }
  void reclaim() noexcept override;

  bool is_open() const { return lease_.has_value(); }
  std::string new_cursor_name() { return "eleventh_cursor_" + std::to_string(++cursors_); }

 private:
  PgConnection& usable_connection();
  void send_commit();
  void end() noexcept;

  const std::shared_ptr<Slots> slots_;
  const Thread* const owner_;
  std::optional<Lease> lease_;
  const char* doom_ = nullptr;  // Why it can no longer commit.
  size_t depth_ = 0;
  size_t cursors_ = 0;
  std::vector<Task> after_commit_;
};

}  // namespace eleventh::detail
