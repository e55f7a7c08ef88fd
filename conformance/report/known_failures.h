#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/report/report.h"

namespace eleventh::conformance {

// A user's file of the rules that a subject is known to break: one id a line, and `#` before a comment.
class KnownFailures {
 public:
  KnownFailures() = default;
  // Throws UsageError, naming the file and what is wrong with it.
  explicit KnownFailures(const std::filesystem::path& path);

  std::set<std::string_view> rules() const;
  // Adds what `report` found broken and drops what it found to hold. Every other line stays as it is.
  void update(const Report& report);
  void write(const std::filesystem::path& path) const;

 private:
  struct Line {
    const Rule* rule;  // Null for a comment or a blank line.
    std::string text;
  };

  std::vector<Line> lines_;
  bool has_heading_ = false;
};

}  // namespace eleventh::conformance
