// Who has which of a pool's connections, and who waits.
//
// A slot is the right to a connection, so there are never more connections than slots. One that is freed goes
// straight to the first waiter. A thread that holds a slot outlives its hold.
#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "db/pg_connection.h"
#include "eleventh/lifecycle/metrics.h"
#include "eleventh/threads/wait_queue.h"

namespace eleventh::detail {

// Thread-safe.
class Slots {
 public:
  explicit Slots(PoolOptions options);

  const PoolOptions& options() const { return options_; }
  PoolStats stats() const;
  void close();

 private:
  friend class Lease;

  struct Slot {
    std::unique_ptr<PgConnection> connection;  // The holder's alone.
    Thread* holder = nullptr;
    bool holder_waits = false;
    std::string activity;
    Deadline since;
  };

  // Sets `fresh` if the connection has only just answered its last holder.
  // Null if another thread took `rider` aboard instead.
  Slot* acquire(bool& fresh, Rider* rider);
  Slot* wait_for_slot(std::unique_lock<SpinLock>& lock, Deadline since, Rider* rider);
  std::vector<Rider*> board(Rider& leader);
  void release(Slot& slot);
  size_t mark_waiting(const Thread& holder, bool waits);
  [[noreturn]] void fail_timeout(std::unique_lock<SpinLock>& lock);
  std::string describe_holders() const;
  void write_metrics(MetricsWriter& out) const;

  const PoolOptions options_;
  mutable SpinLock mutex_;
  std::vector<Slot> slots_;
  std::deque<Slot*> free_;  // Those with a connection at the back, the last used last.
  std::vector<Slot*> handed_over_;
  WaitQueue waiters_;
  bool closed_ = false;
  Deadline next_report_;
  std::atomic<uint64_t> schema_epoch_ = 0;
  std::atomic<uint64_t> timeouts_ = 0;
  DurationHistogram waits_;
  MetricsSource metrics_;
};

// A slot with a live connection, for a scope.
class Lease {
 public:
  // Parks; a cancellation point. If `rider` is taken aboard meanwhile, the lease is empty.
  explicit Lease(Slots& slots, Rider* rider = nullptr);
  // Rolls back what is still open, so the next borrower starts clean.
  ~Lease();
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  PgConnection& connection() { return *slot_->connection; }
  // `leader` and the waiters that can travel with it; empty if there are none. May park.
  std::vector<Rider*> gather_convoy(Rider& leader);

 private:
  Slots& slots_;
  bool waited_ = false;
  Slots::Slot* slot_;
};

}  // namespace eleventh::detail
