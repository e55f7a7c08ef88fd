#include "support/escape.h"

#include <fmt/format.h>

#include <boost/locale/utf.hpp>
#include <cstdint>

namespace eleventh::support {
namespace {

enum class Kind : std::uint8_t { kText, kControl, kInvalid };

struct Character {
  std::string_view bytes;
  Kind kind;
};

// Takes the first character off `text`, or one byte if it starts with none.
Character take(std::string_view& text) {
  namespace utf = boost::locale::utf;
  const auto* end = text.begin();
  const auto code = utf::utf_traits<char>::decode(end, text.end());
  // XML has no U+FFFE or U+FFFF.
  const bool invalid = code == utf::illegal || code == utf::incomplete || code == 0xfffe || code == 0xffff;
  const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const auto bytes = text.substr(0, invalid ? 1 : static_cast<std::size_t>(end - text.begin()));
  text.remove_prefix(bytes.size());
  if (invalid) return {bytes, Kind::kInvalid};
  return {bytes, control ? Kind::kControl : Kind::kText};
}

std::string_view harmless(const Character& character) {
  if (character.kind == Kind::kText) return character.bytes;
  return character.kind == Kind::kControl ? " " : "?";
}

std::string spelling(const Character& character) {
  if (character.kind == Kind::kText) return std::string(character.bytes);
  if (character.bytes == "\n") return "\\n";
  if (character.bytes == "\r") return "\\r";
  std::string spelled;
  for (const char byte : character.bytes) {
    spelled += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  }
  return spelled;
}

std::string_view markup(const Character& character) {
  switch (character.bytes.front()) {
    case '&':
      return "&amp;";
    case '<':
      return "&lt;";
    case '>':
      return "&gt;";
    case '"':
      return "&quot;";
    case '\'':
      return "&#39;";
    case '\n':
      return "\n";
    default:
      return harmless(character);
  }
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) shown += harmless(take(text));
  return shown;
}

std::string spelled_out(std::string_view text, std::size_t length) {
  std::string shown;
  while (!text.empty() && shown.size() < length) shown += spelling(take(text));
  return text.empty() ? shown : shown + "...";
}

std::string escape_markup(std::string_view text) {
  std::string escaped;
  while (!text.empty()) escaped += markup(take(text));
  return escaped;
}

}  // namespace eleventh::support
