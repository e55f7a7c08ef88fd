#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace eleventh::loadgen {

// Splits one command into words as bash would: quotes, $'...', backslashes, comments and continued
// lines. It runs and expands nothing, and throws UsageError where a shell would have to.
std::vector<std::string> split_shell_words(std::string_view command);

}  // namespace eleventh::loadgen
