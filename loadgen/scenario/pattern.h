#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace eleventh::loadgen {

// A regular expression in RE2's syntax, so that no reply can make a search slow. Thread-safe.
class Pattern {
 public:
  // Throws UsageError.
  explicit Pattern(const std::string& expression);

  [[nodiscard]] int groups() const;
  [[nodiscard]] bool found_in(std::string_view text) const;
  [[nodiscard]] std::optional<std::string> first_group_in(std::string_view text) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace eleventh::loadgen
