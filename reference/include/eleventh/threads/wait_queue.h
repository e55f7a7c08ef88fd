// Internal: the line of parked threads behind each lock, in arrival order.
#pragma once

#include <cstddef>
#include <mutex>

#include "eleventh/threads/spin_lock.h"
#include "eleventh/threads/time.h"

namespace eleventh::detail {

class Thread;

// Guarded by its owner's lock. A woken thread goes on only once its waker has released that lock, so neither
// it nor the owner can be destroyed under the waker.
class WaitQueue {
 public:
  // Parks with `lock` released, and holds it again on return or throw. True if woken, false on timeout.
  // A cancellation point; a wake-up wins over both timeout and cancellation, so none is lost.
  bool wait(std::unique_lock<SpinLock>& lock, const char* reason, Deadline deadline = kNever);
  // The same, for a caller that needs nothing more of the owner once woken: `lock` is then left released.
  bool wait_and_leave(std::unique_lock<SpinLock>& lock, const char* reason, Deadline deadline = kNever);
  // Returns the thread woken, or null.
  Thread* wake_one();
  void wake_all();
  size_t size() const { return size_; }

 private:
  struct Waiter;
  void remove(Waiter& waiter);

  Waiter* first_ = nullptr;
  Waiter* last_ = nullptr;
  size_t size_ = 0;
};

}  // namespace eleventh::detail
