#include "eleventh/threads/time.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <stdexcept>
#include <string>

namespace eleventh {

Duration parse_duration(std::string_view text) {
  constexpr double kMostSeconds = 100 * 365 * 86400.0;
  double number = -1;
  std::string unit(std::from_chars(text.begin(), text.end(), number).ptr, text.end());
  std::erase(unit, ' ');
  std::ranges::transform(unit, unit.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const double seconds = unit == "ms"                   ? number / 1000
                         : unit == "s"                  ? number
                         : unit == "m" || unit == "min" ? number * 60
                         : unit == "h"                  ? number * 3600
                         : unit.empty() && number == 0  ? 0
                                                        : -1;
  if (!(seconds >= 0 && seconds <= kMostSeconds)) {
    throw std::invalid_argument("expected a duration with its unit, such as 250ms, 30s, 5m or 2h");
  }
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

}  // namespace eleventh
