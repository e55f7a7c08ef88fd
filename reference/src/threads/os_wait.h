#pragma once

#include <algorithm>

#include "eleventh/threads/time.h"

namespace eleventh::detail {

// For a std::condition_variable, whose caller allows for an early return. Some builds of libstdc++ convert
// its deadline to the system clock, where a distant one overflows and the wait becomes a busy loop.
inline Deadline within_reach(Deadline deadline) {
  return std::min(deadline, Clock::now() + std::chrono::hours(1));
}

}  // namespace eleventh::detail
