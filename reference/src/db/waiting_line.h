#pragma once

#include <boost/intrusive/list.hpp>
#include <mutex>

#include "db/convoy.h"
#include "threads/serving_order.h"
#include "threads/thread.h"

namespace eleventh::detail {

struct Slot;

// The threads that wait for a slot of one pool. Guarded by that pool's lock.
class WaitingLine {
 public:
  struct Waiter : boost::intrusive::list_base_hook<> {
    Waiter(Deadline asked, Rider* its_rider) : since(asked), rider(its_rider) {}

    Thread& thread = Thread::current();
    const Deadline since;
    Rider* const rider;    // Null unless its statement could be run by another.
    Slot* slot = nullptr;  // Set by whoever wakes it; without one it must ask again.
    bool under_way = false;
  };

  // Parks with `lock` released, and holds it again on return or throw. False on timeout. A cancellation
  // point, which also throws what the work's Requester does on leaving.
  bool wait(std::unique_lock<SpinLock>& lock, Waiter& waiter, Deadline deadline);
  // Null if nobody waits. Those on a stalled carrier, who could only sit on a slot, are woken without one.
  Waiter* next(Deadline now);
  void wake(Waiter& waiter);
  void wake_all();
  void note_abandoned(Duration waited);

  size_t size() const { return under_way_.size() + waiters_.size(); }
  uint64_t abandoned() const { return abandoned_; }

 private:
  boost::intrusive::list<Waiter>& list_of(const Waiter& waiter) {
    return waiter.under_way ? under_way_ : waiters_;
  }
  void give_up(Waiter& waiter);

  // Each has the oldest first. Requests that are under way go ahead, or they would wait once for each
  // statement.
  boost::intrusive::list<Waiter> under_way_;
  boost::intrusive::list<Waiter> waiters_;
  ServingOrder order_;
  uint64_t abandoned_ = 0;
};

}  // namespace eleventh::detail
