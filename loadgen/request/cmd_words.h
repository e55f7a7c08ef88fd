#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace eleventh::loadgen {

// Whether a command is quoted for Windows' cmd.exe: with carets or doubled quotes, and no single ones.
bool is_quoted_for_cmd(std::string_view command);

// The words that a Windows program gets, after cmd.exe has taken its carets out and the C runtime its
// quotes. It expands nothing. Throws UsageError.
std::vector<std::string> split_cmd_words(std::string_view command);

}  // namespace eleventh::loadgen
