// Internal: guards a few instructions, and is never held across a park.
#pragma once

#include <atomic>
#include <cstdint>

namespace eleventh::detail {

// A woken thread often arrives while its waker is still unlocking. std::mutex would then put the whole
// carrier to sleep in the kernel, which costs a hundred times the wait.
class SpinLock {
 public:
  void lock() {
    if (held_.exchange(1, std::memory_order_acquire) != 0) lock_contended();
  }

  // Not one atomic step, which would double the cost. A sleeper that comes in between wakes by itself.
  void unlock() {
    if (awaited_.load(std::memory_order_relaxed)) [[unlikely]]
      return unlock_and_wake();
    held_.store(0, std::memory_order_release);
  }

  // Returns once whoever holds it now has let go. Cheaper than taking it.
  void await_release() {
    if (held_.load(std::memory_order_acquire) == 0) return;
    lock_contended();
    unlock();
  }

 private:
  void lock_contended();
  void unlock_and_wake();

  std::atomic<uint32_t> held_ = 0;  // A futex.
  std::atomic<bool> awaited_ = false;
};

inline void relax_cpu() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

}  // namespace eleventh::detail
