#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace eleventh::loadgen {

// Splits one command into words as bash would: quotes, $'...', backslashes, comments and continued
// lines. It runs and expands nothing, and throws UsageError where a shell would have to.
//
// It also takes what tools write for Windows with the same quotes: a caret or a backtick at the end of
// a line, "" for a quote inside double quotes, and with backticks PowerShell's '' and `".
std::vector<std::string> split_shell_words(std::string_view command);

// The size of the blank that starts `text`, or 0. Web pages and chats indent with no-break spaces.
std::size_t blank_size(std::string_view text);

// If only blanks follow the first character of `text` on its line, the size of all that with the
// line break. Otherwise 0.
std::size_t continuation_size(std::string_view text);

}  // namespace eleventh::loadgen
