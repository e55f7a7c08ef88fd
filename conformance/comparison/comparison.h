#pragma once

// Several subjects side by side, from the JSON reports of their runs.

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "conformance/engine/outcome.h"

namespace eleventh::conformance::comparison {

// A subject need not have promised the rules, so a must and a should, known or new, all just differ.
enum class Standing : std::uint8_t { kSame, kDiffers, kNotJudged, kAbsent };

struct ShrunkCase {
  std::string message;
  std::vector<std::string> app;
  std::vector<Row> rows;
};

struct Result {
  Standing standing = Standing::kAbsent;
  int cases = 0;
  std::string note;
  std::vector<ShrunkCase> counterexamples;
};

struct Column {
  std::string subject;
  // Which suite judged it, with which seed, and why it ended early if it did.
  std::string run;
  std::map<std::string, Result, std::less<>> results;  // By rule; only those that the run selected.
};

// A difference that a program shows without the suite.
struct Highlight {
  std::string title;
  std::string text;
  std::string subject;
  std::string rule;
  std::string program;
  std::string output;
};

// What the page says beyond the reports. Text between backticks is code.
struct Notes {
  std::string title = "Subjects compared";
  std::vector<std::string> introduction;
  std::vector<Highlight> highlights;
  std::map<std::string, std::string> subjects;
  std::vector<std::string> method;
};

// Both throw UsageError. Subjects with the same name, or none, are told apart by their files.
std::vector<Column> read_reports(const std::vector<std::string>& files);
Notes read_notes(const std::filesystem::path& file);

// One page that needs no other file, and no script.
std::string to_page(const std::vector<Column>& columns, const Notes& notes);

}  // namespace eleventh::conformance::comparison
