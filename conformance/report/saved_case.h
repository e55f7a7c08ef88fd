#pragma once

#include <filesystem>
#include <string_view>

#include "conformance/campaign/runner.h"

namespace eleventh::conformance {

// Throws UsageError, naming the file and what is wrong with it.
SavedCase read_case(const std::filesystem::path& path);
// `rule` is empty for a case that broke none.
void write_case(const std::filesystem::path& path, std::string_view rule, const Finding& finding);

}  // namespace eleventh::conformance
