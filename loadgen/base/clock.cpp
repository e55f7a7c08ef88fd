#include "loadgen/base/clock.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <ctime>
#include <utility>

#include "loadgen/base/errors.h"

namespace eleventh::loadgen {

Duration parse_duration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 6> kUnits{
      {{"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"", 1}, {"m", 60}, {"h", 3600}}};
  constexpr double kYear = 365 * 24 * 3600;
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  for (const auto& [unit, seconds] : kUnits) {
    if (error == std::errc{} && std::string_view(rest, text.end()) == unit && number >= 0 &&
        number * seconds <= kYear) {
      return from_seconds(number * seconds);
    }
  }
  throw UsageError("that is not a duration; write 500ms, 2s, 5m or 1h");
}

std::string to_text(Duration duration) {
  const double millis = to_ms(duration);
  if (millis >= 999.5) {
    return fmt::format("{:.1f} s", millis / 1000);
  }
  const int decimals = (millis < 1 ? 1 : 0) + (millis < 100 ? 1 : 0);
  return fmt::format("{:.{}f} ms", millis, decimals);
}

std::chrono::system_clock::time_point parse_wall_time(const std::string& text) {
  std::tm fields{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%SZ", &fields);
  if (rest != nullptr && *rest == '\0') {
    return std::chrono::system_clock::from_time_t(timegm(&fields));
  }
  constexpr double kYear2200 = 7.25e9;
  double seconds = 0;
  const std::string_view digits = text;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), seconds);
  if (error == std::errc{} && end == digits.end() && seconds > 0 && seconds < kYear2200) {
    return std::chrono::system_clock::time_point(from_seconds(seconds));
  }
  throw UsageError(fmt::format("'{}' is not a time; write Unix seconds or 2030-01-31T12:00:00Z", text));
}

}  // namespace eleventh::loadgen
