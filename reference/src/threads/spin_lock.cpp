#include "eleventh/threads/spin_lock.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

namespace eleventh::detail {

// If spinning has not helped, the holder needs our core: it has usually just woken us, and been preempted.
void SpinLock::lock_contended() {
  constexpr int kSpins = 200;
  constexpr timespec kLongestSleep{.tv_nsec = 200'000};
  for (int spins = 0;
       held_.load(std::memory_order_relaxed) != 0 || held_.exchange(1, std::memory_order_acquire) != 0;) {
    if (spins < kSpins) {
      ++spins;
      relax_cpu();
      continue;
    }
    awaited_ = true;
    syscall(SYS_futex, &held_, FUTEX_WAIT_PRIVATE, 1, &kLongestSleep);
  }
}

// The lock may be destroyed as soon as it is free. The kernel uses only its address.
void SpinLock::unlock_and_wake() {
  awaited_.store(false, std::memory_order_relaxed);
  held_.store(0, std::memory_order_release);
  syscall(SYS_futex, &held_, FUTEX_WAKE_PRIVATE, INT_MAX);
}

}  // namespace eleventh::detail
