#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace eleventh::conformance {

struct Options {
  std::vector<std::string> command;
  std::string attach;
  std::string database;

  std::vector<std::string> rules;
  std::vector<std::string> excluded;
  std::uint64_t seed = 0;
  std::vector<std::string> cases;
  int jobs = 4;
  bool fail_fast = false;
  bool no_shrink = false;
  double time_scale = 1;
  bool strict = false;
  std::string replay;

  std::string known_failures;
  std::string write_known_failures;
  std::string save_folder = "conformance-failures";
  std::string json;
  std::string junit;
  std::string html;
  bool verbose = false;
  bool list = false;
  bool list_markdown = false;

  std::vector<std::string> init;  // A language, and perhaps a folder.
  std::vector<std::string> compare;
  std::string notes;
};

// Empty once `--help` or `--version` has been answered. Throws UsageError.
std::optional<Options> parse_options(int argc, char** argv);

}  // namespace eleventh::conformance
