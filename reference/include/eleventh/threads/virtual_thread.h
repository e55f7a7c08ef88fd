// A thread cheap enough to start one for each task.
//
//   VirtualThread worker("mailer", [] { this_thread::sleep_for(1s); });
//   worker.join();
//
// It stays on the carrier that it starts on. Blocking calls of other libraries and std::mutex hold that
// carrier up: use this library's locks and sockets, or offload().
#pragma once

#include <cstdint>
#include <string_view>

#include "eleventh/threads/task.h"
#include "eleventh/threads/time.h"

namespace eleventh {
namespace detail {
class Fiber;
}

// cancel() and finished() may be called from any thread; the rest by one thread at a time.
class VirtualThread {
 public:
  VirtualThread() = default;
  // Never parks. Throws std::system_error if no stack can be had.
  explicit VirtualThread(Task task) : VirtualThread({}, std::move(task)) {}
  VirtualThread(std::string_view name, Task task);
  VirtualThread(VirtualThread&& other) noexcept : fiber_(std::exchange(other.fiber_, nullptr)) {}
  VirtualThread& operator=(VirtualThread&& other) noexcept;
  // Waits for the thread, after cancelling it if the owner is unwinding or is cancelled itself.
  // A failure that nobody joined is logged.
  ~VirtualThread();

  // Parks until the thread ends, and rethrows what it threw, unless that was Cancelled. A cancellation point.
  void join() { join_for(kForever); }
  // False if the thread still runs after `timeout`.
  bool join_for(Duration timeout);
  // Makes the thread's cancellation points throw. Never parks.
  void cancel();
  bool finished() const;

 private:
  detail::Fiber* fiber_ = nullptr;
};

// Starts a thread that nobody joins. What it throws is logged.
void spawn(std::string_view name, Task task);

}  // namespace eleventh
