// Waits for a condition that a Mutex guards.
//
//   std::unique_lock lock(mutex);
//   changed.wait(lock, [&] { return !items.empty(); });
#pragma once

#include <mutex>

#include "eleventh/threads/mutex.h"

namespace eleventh {

// Waits park and are cancellation points. They release every level of the lock, and hold it again on return
// or throw.
class ConditionVariable {
 public:
  template <class Predicate>
  void wait(std::unique_lock<Mutex>& lock, Predicate ready) {
    wait_until(lock, kNever, std::move(ready));
  }

  // Returns ready().
  template <class Predicate>
  bool wait_for(std::unique_lock<Mutex>& lock, Duration timeout, Predicate ready) {
    return wait_until(lock, deadline_after(timeout), std::move(ready));
  }

  template <class Predicate>
  bool wait_until(std::unique_lock<Mutex>& lock, Deadline deadline, Predicate ready) {
    while (!ready()) {
      if (!wait_once(*lock.mutex(), deadline)) return ready();
    }
    return true;
  }

  // Never park.
  void notify_one();
  void notify_all();

 private:
  bool wait_once(Mutex& mutex, Deadline deadline);

  detail::SpinLock state_;
  detail::WaitQueue waiters_;
};

}  // namespace eleventh
