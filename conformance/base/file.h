#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace eleventh::conformance {

// The text of a user's file, without its byte order mark. Throws UsageError, also past 4 MiB.
std::string read_file(const std::filesystem::path& path);
// Creates the folders on the way. Throws UsageError.
void write_file(const std::filesystem::path& path, std::string_view text);
// Throws UsageError, but not for a reader such as `head` that has stopped early.
void write_standard_output(std::string_view text);

}  // namespace eleventh::conformance
