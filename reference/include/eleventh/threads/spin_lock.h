// Internal: guards a few instructions, and is never held across a park.
#pragma once

#include <atomic>

namespace eleventh::detail {

// A woken thread often arrives while its waker is still unlocking. std::mutex would then put the whole
// carrier to sleep in the kernel, which costs a hundred times the wait.
class SpinLock {
 public:
  void lock() {
    if (held_.exchange(true, std::memory_order_acquire)) lock_contended();
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  void lock_contended();

  std::atomic<bool> held_ = false;
};

inline void relax_cpu() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

}  // namespace eleventh::detail
