#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/escape.h"

namespace eleventh::loadgen {

using support::escape_markup;
using support::printable;

std::string_view trim(std::string_view text);
std::string_view without_bom(std::string_view text);
std::string to_lower(std::string_view text);
bool equals_lower(std::string_view text, std::string_view lower);
bool has_control_character(std::string_view text);  // A tab is none.
std::string to_base64(std::string_view bytes);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// The pieces between any of `separators`, without the empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

// "1 user", "2 users".
std::string count_of(std::uint64_t count, std::string_view noun);

// The bytes of a file, or of standard input for "-". Throws UsageError, also past kMaxFileSize.
inline constexpr std::size_t kMaxFileSize = std::size_t{64} << 20U;
std::string read_bytes(const std::string& path);

// As read_bytes(), less a byte order mark, and with every line ending in "\n".
std::string read_text(const std::string& path);

}  // namespace eleventh::loadgen
