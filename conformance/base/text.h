#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace eleventh::conformance {

// Makes a subject's or user's text fit for a terminal or report: valid UTF-8 on one line, with
// control characters spelled out and database passwords masked. It is cut off at about `length`.
std::string printable(std::string_view text, std::size_t length = 4000);

// The start of `text`, printable and in quotes.
std::string excerpt(std::string_view text);

// One line that a POSIX shell splits back into `words`.
std::string shell_line(const std::vector<std::string>& words);

std::string_view without_byte_order_mark(std::string_view text);
std::vector<std::string> split_lines(std::string_view text);
std::string upper_case(std::string_view text);

}  // namespace eleventh::conformance
