#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/report/report.h"

namespace eleventh::conformance {

// A user's file of the ways in which a subject is known to break rules: one ID:SYMPTOM a line, or a bare id
// for every symptom, and `#` before a comment.
class KnownFailures {
 public:
  KnownFailures() = default;
  // Throws UsageError, naming the file and what is wrong with it.
  explicit KnownFailures(const std::filesystem::path& path);

  std::multimap<std::string_view, std::string> entries() const;
  // Adds what `report` found broken and drops what it found to hold. Every other line stays as it is.
  void update(const Report& report);
  void write(const std::filesystem::path& path) const;

 private:
  struct Line {
    const Rule* rule;  // Null for a comment or a blank line.
    std::string symptom;
    std::string text;
  };

  std::vector<Line> lines_;
  bool has_heading_ = false;
};

}  // namespace eleventh::conformance
