// Who has which of a pool's connections, and who waits.
//
// A slot is the right to a connection, so there are never more connections than slots. One that is freed goes
// straight to the next waiter. A thread that holds a slot outlives its hold.
#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "db/pg_connection.h"
#include "db/waiting_line.h"
#include "eleventh/lifecycle/metrics.h"

namespace eleventh::detail {

struct Slot {
  std::unique_ptr<PgConnection> connection;  // The holder's alone.
  Thread* holder = nullptr;
  bool holder_waits = false;
  std::string activity;
  Deadline since;
};

// Thread-safe.
class Slots {
 public:
  struct Grant {
    Slot* slot;  // Null if another thread took the rider aboard instead.
    bool handed_over;
    Deadline at;
    Duration waited;
  };

  Slots(PoolOptions options, Borrowers borrowers);

  // Parks; a cancellation point.
  Grant acquire(Rider* rider);
  void release(Slot& slot);
  // Of one that had left by the time it got its slot.
  void note_gave_up(Duration waited);
  // `leader` and the waiters next in line that have its statement; empty if there are none.
  std::vector<Rider*> board(Rider& leader);

  const PoolOptions& options() const { return options_; }
  Borrowers borrowers() const { return borrowers_; }
  SharedByConnections& shared() { return shared_; }
  PoolStats stats() const;
  void close();

 private:
  Slot* wait_for_slot(std::unique_lock<SpinLock>& lock, Deadline since, Rider* rider);
  size_t mark_waiting(const Thread& holder, bool waits);
  [[noreturn]] void fail_timeout(std::unique_lock<SpinLock>& lock);
  std::string describe_holders() const;
  void write_metrics(MetricsWriter& out) const;

  const PoolOptions options_;
  const Borrowers borrowers_;
  SharedByConnections shared_;
  mutable SpinLock mutex_;
  std::vector<Slot> slots_;
  std::deque<Slot*> free_;  // Those with a connection at the back, the last used last.
  WaitingLine waiters_;
  bool closed_ = false;
  Deadline next_report_;
  std::atomic<uint64_t> timeouts_ = 0;
  DurationHistogram waits_;
  MetricsSource metrics_;
};

}  // namespace eleventh::detail
