// The clock that every timeout of the runtime uses.
#pragma once

#include <chrono>
#include <string_view>

namespace eleventh {

using Clock = std::chrono::steady_clock;
using Duration = Clock::duration;
using Deadline = Clock::time_point;

inline constexpr Duration kForever = Duration::max();
inline constexpr Deadline kNever = Deadline::max();

// Saturates, so that deadline_after(kForever) is kNever.
inline Deadline deadline_after(Duration timeout, Deadline now = Clock::now()) {
  return timeout >= kNever - now ? kNever : now + timeout;
}

// For settings in which zero means no limit.
inline Duration forever_if_zero(Duration limit) { return limit == Duration::zero() ? kForever : limit; }

inline double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

// Reads "250ms", "1.5s", "5m", "2h" or "0". Throws std::invalid_argument.
Duration parse_duration(std::string_view text);

}  // namespace eleventh
