#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace eleventh::loadgen {

using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;
using Duration = Clock::duration;
using namespace std::chrono_literals;

inline double to_ms(Duration duration) { return std::chrono::duration<double, std::milli>(duration).count(); }

inline double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

inline Duration from_seconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

// Reads "250ms", "1.5s", "2m", "1h", or a bare number of seconds. Throws UsageError, which does not
// quote the text: whoever takes -d for curl's has given a body.
Duration parse_duration(std::string_view text);

// About three significant digits and a unit: "0.42 ms", "17 ms", "2.1 s".
std::string to_text(Duration duration);

// Reads Unix seconds, or a UTC time such as "2030-01-31T12:00:00Z". Throws UsageError.
std::chrono::system_clock::time_point parse_wall_time(const std::string& text);

}  // namespace eleventh::loadgen
