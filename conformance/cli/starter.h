#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace eleventh::conformance {

// Copies a language's kit and starter into `folder`, and returns what to tell the user. Throws UsageError,
// before it writes anything, if one of the files is there already.
std::string write_starter(std::string_view language, const std::filesystem::path& folder);

}  // namespace eleventh::conformance
