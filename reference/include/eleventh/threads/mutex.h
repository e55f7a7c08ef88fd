// A re-entrant lock that may be held across anything that parks.
//
//   Mutex mutex;
//   std::lock_guard lock(mutex);
#pragma once

#include <cstdint>
#include <mutex>

#include "eleventh/threads/wait_queue.h"

namespace eleventh {

// Waiters get the lock in arrival order.
class Mutex {
 public:
  // May park. Not a cancellation point.
  void lock();
  bool try_lock();
  // Throws std::logic_error unless the caller holds the lock.
  void unlock();

 private:
  friend class ConditionVariable;
  bool take_if_free(detail::Thread* self);
  void require_owner() const;
  void pass_on();
  // Gives up every level of the lock, and returns how many there were.
  size_t release_all();
  void reacquire(size_t depth);

  detail::SpinLock state_;
  detail::WaitQueue waiters_;
  detail::Thread* owner_ = nullptr;
  size_t depth_ = 0;
};

}  // namespace eleventh
