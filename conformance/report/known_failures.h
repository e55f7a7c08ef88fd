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

}  // namespace eleventh::conformance
