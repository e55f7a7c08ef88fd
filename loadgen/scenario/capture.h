#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "loadgen/scenario/pattern.h"

namespace eleventh::loadgen {

// A value that a step takes from its reply, for later steps to use as {{name}}.
struct Capture {
  enum class Source : std::uint8_t { kJson, kRegex, kHeader, kCookie };

  std::string name;
  Source source = Source::kJson;
  std::string key;  // A JSON pointer, a header's name in lower case, or a cookie's name.
  std::optional<Pattern> pattern;
  std::optional<std::string> fallback;  // Without one, a reply that lacks the value fails the step.

  [[nodiscard]] bool reads_content() const { return source == Source::kJson || source == Source::kRegex; }

  // Its value in a body, event or message. Only if reads_content().
  [[nodiscard]] std::optional<std::string> find_in(std::string_view content) const;
};

}  // namespace eleventh::loadgen
