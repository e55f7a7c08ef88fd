#include "conformance/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "support/escape.h"

namespace eleventh::conformance {
namespace {

constexpr auto kNone = std::string::npos;

void mask_passwords(std::string& text) {
  for (auto at = text.find("://"); at != kNone; at = text.find("://", at + 1)) {
    const auto authority = std::string_view(text).substr(0, text.find_first_of("/ \n", at + 3));
    const auto colon = authority.find(':', at + 3);
    const auto host = authority.rfind('@');
    if (host != kNone && colon < host) {
      text.replace(colon + 1, host - colon - 1, "***");
    }
  }
  constexpr std::string_view kKey = "PASSWORD=";
  for (auto at = upper_case(text).find(kKey); at != kNone; at = upper_case(text).find(kKey, at)) {
    at += kKey.size();
    const auto end = text[at] == '\'' ? text.find('\'', at + 1) : text.find_first_of("& \"\n", at);
    text.replace(at, end == kNone ? kNone : end - at, "***");
  }
}

}  // namespace

std::string printable(std::string_view raw, std::size_t length) {
  // Masked before it is cut: half a URL would not be recognised.
  std::string masked(raw.substr(0, length + 1000));
  mask_passwords(masked);
  return support::spelled_out(masked, length);
}

std::string excerpt(std::string_view text) { return fmt::format("\"{}\"", printable(text, 60)); }

std::string shell_line(const std::vector<std::string>& words) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-_./:=,+@").find(static_cast<char>(letter)) != kNone;
  };
  std::string line;
  for (const auto& raw : words) {
    const auto word = printable(raw);
    line += line.empty() ? "" : " ";
    if (!word.empty() && std::ranges::all_of(word, plain)) {
      line += word;
      continue;
    }
    line += '\'';
    for (const char letter : word) {
      line += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
    }
    line += '\'';
  }
  return line;
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

std::vector<std::string> split_lines(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const auto end = std::min(text.find_first_of("\r\n"), text.size());
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), end + (text.substr(end, 2) == "\r\n" ? 2 : 1)));
  }
  return lines;
}

std::string upper_case(std::string_view text) {
  std::string upper(text);
  for (char& letter : upper) {
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  }
  return upper;
}

}  // namespace eleventh::conformance
