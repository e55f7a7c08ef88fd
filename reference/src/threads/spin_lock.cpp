#include "eleventh/threads/spin_lock.h"

#include <chrono>
#include <thread>

namespace eleventh::detail {

void SpinLock::lock_contended() {
  constexpr int kSpins = 200;
  constexpr int kYields = 20;
  // The longer it takes, the likelier it is that the holder needs our core.
  for (int tries = 0;
       held_.load(std::memory_order_relaxed) || held_.exchange(true, std::memory_order_acquire);) {
    if (++tries < kSpins) {
      relax_cpu();
    } else if (tries < kSpins + kYields) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }
}

}  // namespace eleventh::detail
