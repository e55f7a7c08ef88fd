// A bulkhead: at most n callers inside at once.
//
//   Semaphore gateway(50);
//   Permit permit(gateway);  // Returned on every way out of the scope.
#pragma once

#include <cstddef>
#include <mutex>

#include "eleventh/threads/wait_queue.h"

namespace eleventh {

// Waiters get permits in arrival order. A wait parks and is a cancellation point; one that times out or is
// cancelled takes no permit.
class Semaphore {
 public:
  explicit Semaphore(size_t permits) : available_(permits) {}

  void acquire() { acquire_until(kNever); }
  bool try_acquire_for(Duration timeout) { return acquire_until(deadline_after(timeout)); }
  // Never park.
  bool try_acquire();
  void release();
  size_t available() const;
  size_t waiting() const;

 private:
  bool acquire_until(Deadline deadline);

  mutable detail::SpinLock state_;
  detail::WaitQueue waiters_;
  size_t available_;
};

class Permit {
 public:
  explicit Permit(Semaphore& semaphore) : semaphore_(semaphore) { semaphore.acquire(); }
  // Throws TimedOut.
  Permit(Semaphore& semaphore, Duration timeout);
  ~Permit() { semaphore_.release(); }
  Permit(const Permit&) = delete;
  Permit& operator=(const Permit&) = delete;

 private:
  Semaphore& semaphore_;
};

}  // namespace eleventh
