// All that a Runtime owns. At most one exists at a time.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "eleventh/threads/runtime.h"
#include "threads/carrier.h"
#include "threads/platform_pool.h"
#include "threads/watchdog.h"

namespace eleventh::detail {

// Thread-safe.
class CarrierGroup {
 public:
  explicit CarrierGroup(const RuntimeOptions& options);
  ~CarrierGroup();

  // Starts one with the defaults, which then lasts as long as the process, if none is running.
  static CarrierGroup& running() {
    CarrierGroup* group = running_.load(std::memory_order_acquire);
    return group != nullptr ? *group : start_default();
  }
  static bool is_running() { return running_.load() != nullptr; }

  // While this is held, the running group does not end.
  static inline constinit std::mutex lifetime;

  // How many groups have ended: what was noted of a carrier under another number is void.
  static uint32_t era() { return era_.load(std::memory_order_relaxed); }

  // Each in turn, passing over those that are stalled unless all are.
  Carrier& next_carrier() {
    thread_local constinit size_t last = 0;
    for (size_t tried = 0; tried <= carriers_.size(); ++tried) {
      if (++last >= carriers_.size()) last = 0;
      if (!carriers_[last]->stalled()) break;
    }
    return *carriers_[last];
  }
  // Where the calling thread's sockets are best watched.
  Reactor& nearest_reactor() {
    return (Fiber::current() != nullptr ? Fiber::current()->carrier() : for_platform_threads_).reactor();
  }
  const std::vector<std::unique_ptr<Carrier>>& carriers() const { return carriers_; }
  StackPool& stacks() { return stacks_; }
  PlatformPool& offload_pool() { return offload_pool_; }

  // Costs one load, and lags by up to a tick of the watchdog.
  static Deadline coarse_now() { return Deadline(Duration(coarse_now_.load(std::memory_order_relaxed))); }
  static void tick() {
    coarse_now_.store(Clock::now().time_since_epoch().count(), std::memory_order_relaxed);
  }

 private:
  CarrierGroup(const RuntimeOptions& options, size_t carriers);
  static CarrierGroup& start_default();

  static inline constinit std::atomic<CarrierGroup*> running_ = nullptr;
  static inline constinit std::atomic<uint32_t> era_ = 0;
  static inline constinit std::atomic<Duration::rep> coarse_now_ = 0;

  StackPool stacks_;
  std::vector<std::unique_ptr<Carrier>> carriers_;
  // Runs no virtual thread, so none can pin it while it joins a platform thread that waits for a socket.
  Carrier for_platform_threads_{stacks_, "11th-sockets"};
  PlatformPool offload_pool_;
  std::unique_ptr<Watchdog> watchdog_;
};

}  // namespace eleventh::detail
