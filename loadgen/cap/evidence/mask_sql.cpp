#include "loadgen/cap/evidence/mask_sql.h"

#include <algorithm>
#include <cctype>

#include "loadgen/base/text.h"

namespace eleventh::loadgen::cap {
namespace {

constexpr std::size_t kLongestQuery = 200;

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }
bool is_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || (c & 0x80) != 0;
}

// Each of these gives the length of the token that `text` starts with.

std::size_t through(std::string_view text, std::string_view end, std::size_t from) {
  const std::size_t at = text.find(end, from);
  return at == std::string_view::npos ? text.size() : at + end.size();
}

template <typename Predicate>
std::size_t run_of(std::string_view text, Predicate belongs) {
  return static_cast<std::size_t>(std::find_if_not(text.begin() + 1, text.end(), belongs) - text.begin());
}

std::size_t block_comment(std::string_view text) {
  int depth = 0;
  for (std::size_t i = 0; i + 1 < text.size(); ++i) {
    if (const std::string_view pair = text.substr(i, 2); pair == "/*" || pair == "*/") {
      depth += pair == "/*" ? 1 : -1;
      if (++i; depth == 0) {
        return i + 1;
      }
    }
  }
  return text.size();
}

// Whether a backslash escapes a quote in a plain string depends on a setting of the session. Where that
// matters, all the rest is taken for the literal.
std::size_t string_literal(std::string_view text, bool escapes) {
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text.substr(i, 2) == "\\'" && !escapes) {
      break;
    }
    if (text.substr(i, 2) == "''" || (text[i] == '\\' && escapes)) {
      ++i;
    } else if (text[i] == '\'') {
      return i + 1;
    }
  }
  return text.size();
}

}  // namespace

std::string mask_sql(std::string_view query) {
  std::string masked;
  for (std::size_t size = 0; !query.empty() && masked.size() < kLongestQuery; query.remove_prefix(size)) {
    const char first = query.front();
    const std::size_t word = run_of(query, is_word);
    if (query.starts_with("--") || query.starts_with("/*") ||
        std::isspace(static_cast<unsigned char>(first)) != 0) {
      size = first == '-' ? through(query, "\n", 0) : (first == '/' ? block_comment(query) : 1);
      masked += masked.ends_with(' ') ? "" : " ";
    } else if (first == '\'') {
      size = string_literal(query, to_lower(masked).ends_with('e') &&
                                       (masked.size() < 2 || !is_word(masked[masked.size() - 2])));
      masked += '?';
    } else if (first == '$' && query.substr(word).starts_with('$') && !is_digit(query[1])) {
      size = through(query, query.substr(0, word + 1), word + 1);
      masked += '?';
    } else if (is_digit(first) || (first == '.' && query.size() > 1 && is_digit(query[1]))) {
      size = run_of(query, [](char c) { return is_word(c) || c == '.'; });
      masked += size == 1 ? first : '?';
    } else {
      size = first == '"' ? through(query, "\"", 1) : (is_word(first) || first == '$' ? word : 1);
      masked += query.substr(0, size);
    }
  }
  return printable(trim(std::string_view(masked).substr(0, kLongestQuery)));
}

}  // namespace eleventh::loadgen::cap
