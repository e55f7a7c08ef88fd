// The character rules of HTTP and URLs that several files need.
#pragma once

#include <algorithm>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

namespace eleventh::detail {

inline char to_lower(char character) {
  return character >= 'A' && character <= 'Z' ? static_cast<char>(character - 'A' + 'a') : character;
}

inline bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, to_lower, to_lower);
}

// Removes and returns the text up to the first `separator`, which is dropped.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

// Whether `text` has only ASCII letters, digits and `others`.
bool is_made_of(std::string_view text, std::string_view others);
bool is_token(std::string_view text);
// Throws std::invalid_argument for a header that could forge another, or that frames the message.
void check_header(std::string_view name, std::string_view value);

// Malformed escapes stay as they are.
std::string percent_decode(std::string_view text, bool plus_is_space = false);
// One spelling for each path that starts with "/": no "." or "..", and escapes only where a segment needs
// them. Throws StatusError 400 for a malformed escape.
std::string normalize_path(std::string_view path);
// A quick test that passes most paths.
bool is_surely_normal(std::string_view path);

// Bytes that are not UTF-8 become U+FFFD.
std::string as_utf8(std::string bytes);

std::string http_date(time_t time);
std::optional<time_t> parse_http_date(std::string_view text);

std::string_view reason_phrase(int status);

}  // namespace eleventh::detail
