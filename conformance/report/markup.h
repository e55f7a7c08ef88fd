#pragma once

// Text for XML and HTML.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>
#include <string_view>
#include <vector>

namespace eleventh::conformance {

// `text` must be printable.
inline std::string escaped(std::string_view text) {
  std::string markup;
  for (const char letter : text) {
    const bool special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    markup += special ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return markup;
}

inline std::string escaped(const std::vector<std::string>& lines) {
  return escaped(fmt::to_string(fmt::join(lines, "\n")));
}

}  // namespace eleventh::conformance
