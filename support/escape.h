#pragma once

// Keeps foreign text from being anything but text, on a terminal or in a page.

#include <string>
#include <string_view>

namespace eleventh::support {

// Valid UTF-8 on one line: control characters become spaces, and bytes that are no text question marks.
std::string printable(std::string_view text);

// As printable(), where the exact bytes matter: those are spelled out, as \n, \r or \x1b. The result is cut
// off at about `length`, and then ends in "...".
std::string spelled_out(std::string_view text, std::size_t length);

// Printable text for an element or a quoted attribute of HTML, SVG or XML. Line feeds stay.
std::string escape_markup(std::string_view text);

}  // namespace eleventh::support
