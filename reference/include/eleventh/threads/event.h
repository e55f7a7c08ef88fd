// A gate that opens once and stays open.
//
//   Event ready;
//   VirtualThread waiter([&] { ready.wait(); });
//   ready.set();
#pragma once

#include <mutex>

#include "eleventh/threads/wait_queue.h"

namespace eleventh {

class Event {
 public:
  // Never park.
  void set();
  bool is_set() const;
  // Park; cancellation points. The timed ones return is_set().
  void wait() { wait_until(kNever); }
  bool wait_for(Duration timeout) { return wait_until(deadline_after(timeout)); }
  bool wait_until(Deadline deadline);

 private:
  mutable detail::SpinLock state_;
  detail::WaitQueue waiters_;
  bool set_ = false;
};

}  // namespace eleventh
