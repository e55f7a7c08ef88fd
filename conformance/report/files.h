#pragma once

// The files that users keep. Readers throw UsageError, naming the file and what is wrong with it.

#include <filesystem>
#include <string>

#include "conformance/report/report.h"

namespace eleventh::conformance {

// One rule id a line; `#` begins a comment.
KnownFailures read_known_failures(const std::filesystem::path& path);
// Lists what `report` found broken. Entries of `known` keep their comment, and stay unless the
// report shows that their rule holds.
void write_known_failures(const std::filesystem::path& path, const Report& report, KnownFailures known);

SavedCase read_case(const std::filesystem::path& path);
// `rule` is empty for a case that broke none.
void write_case(const std::filesystem::path& path, std::string_view rule, const Finding& finding);

}  // namespace eleventh::conformance
