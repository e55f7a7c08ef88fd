#pragma once

#include <boost/intrusive/list.hpp>
#include <mutex>

#include "db/convoy.h"
#include "db/serving_order.h"
#include "threads/thread.h"

namespace eleventh::detail {

struct Slot;

// The threads that wait for a slot of one pool. Guarded by that pool's lock.
class WaitingLine {
 public:
  // A client that leaves sooner than this is not worth a system call to notice.
  static constexpr Duration kFirstLookForClient = std::chrono::milliseconds(50);

  struct Waiter : boost::intrusive::list_base_hook<> {
    Waiter(Deadline asked, Rider* its_rider) : since(asked), rider(its_rider) {}

    Thread& thread = Thread::current();
    const Deadline since;
    Rider* const rider;    // Null unless its statement could be run by another.
    Slot* slot = nullptr;  // Set by whoever wakes it.
  };

  // Parks with `lock` released, and holds it again on return or throw. False on timeout. A cancellation
  // point, which also throws what the work's Requester does on leaving.
  bool wait(std::unique_lock<SpinLock>& lock, Waiter& waiter, Deadline deadline);
  // Null if nobody waits.
  Waiter* next(Deadline now);
  void wake(Waiter& waiter);
  void wake_all();

  size_t size() const { return waiters_.size(); }
  uint64_t abandoned() const { return abandoned_; }

 private:
  void give_up(Waiter& waiter);

  boost::intrusive::list<Waiter> waiters_;  // The oldest first.
  ServingOrder order_;
  uint64_t abandoned_ = 0;
};

}  // namespace eleventh::detail
