#include "db/sql_text.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace eleventh::detail {
namespace {

using Kind = SqlToken::Kind;

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

bool starts_word(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '_' ||
         static_cast<unsigned char>(byte) >= 0x80;
}

class Lexer {
 public:
  explicit Lexer(std::string_view sql) : sql_(sql) {}

  size_t position() const { return std::min(at_, sql_.size()); }

  // False at the end of the text.
  bool skip_blanks_and_comments() {
    while (at_ < sql_.size()) {
      if (looks_at("--")) {
        at_ = sql_.find_first_of("\r\n", at_);
      } else if (looks_at("/*")) {
        skip_block_comment();
      } else if (std::string_view(" \t\r\n\f\v").contains(sql_[at_])) {
        ++at_;
      } else {
        return true;
      }
    }
    return false;
  }

  SqlToken take_token() {
    if (looks_at("e'") || looks_at("E'")) {
      ++at_;
      take_quoted(/*backslash_escapes=*/true);
      return {Kind::string, ""};
    }
    if (looks_at("'")) {
      take_quoted(false);
      return {Kind::string, ""};
    }
    if (looks_at("\"")) return {Kind::quoted_name, std::string(take_quoted(false))};
    if (const std::optional<std::string_view> tag = dollar_tag()) {
      const size_t closing = sql_.find(*tag, at_ + tag->size());
      at_ = closing == std::string_view::npos ? closing : closing + tag->size();
      return {Kind::string, ""};
    }
    if (starts_word(sql_[at_])) return {Kind::word, take_word()};
    return {Kind::other, std::string(1, sql_[at_++])};
  }

 private:
  bool looks_at(std::string_view text) const { return sql_.substr(at_).starts_with(text); }

  void skip_block_comment() {
    size_t depth = 0;
    do {
      const bool opens = looks_at("/*");
      const bool closes = looks_at("*/");
      if (opens) ++depth;
      if (closes) --depth;
      at_ += opens || closes ? 2 : 1;
    } while (depth > 0 && at_ < sql_.size());
  }

  // Returns what stands between the quotes.
  std::string_view take_quoted(bool backslash_escapes) {
    const char quote = sql_[at_++];
    const size_t start = at_;
    while (at_ < sql_.size()) {
      const bool doubled = sql_[at_] == quote && at_ + 1 < sql_.size() && sql_[at_ + 1] == quote;
      if (sql_[at_] == quote && !doubled) break;
      at_ += doubled || (backslash_escapes && sql_[at_] == '\\') ? 2 : 1;
    }
    return sql_.substr(start, at_++ - start);
  }

  // Such as "$body$".
  std::optional<std::string_view> dollar_tag() const {
    if (sql_[at_] != '$') return std::nullopt;
    size_t end = at_ + 1;
    while (end < sql_.size() && (starts_word(sql_[end]) || (end > at_ + 1 && is_digit(sql_[end])))) ++end;
    if (end == sql_.size() || sql_[end] != '$') return std::nullopt;
    return sql_.substr(at_, end + 1 - at_);
  }

  std::string take_word() {
    std::string word;
    for (; at_ < sql_.size() && (starts_word(sql_[at_]) || is_digit(sql_[at_]) || sql_[at_] == '$'); ++at_) {
      const char byte = sql_[at_];
      word += byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
    }
    return word;
  }

  const std::string_view sql_;
  size_t at_ = 0;
};

bool is_any(const SqlToken& token, std::initializer_list<std::string_view> keywords) {
  return std::ranges::any_of(keywords, [&](std::string_view keyword) { return token.is(keyword); });
}

}  // namespace

bool SqlStatement::starts_with(std::initializer_list<std::string_view> any_keyword) const {
  return is_any(tokens.front(), any_keyword);
}

bool SqlStatement::is_plain_query() const {
  if (starts_with({"with"}) && has({"insert", "update", "delete", "merge"})) return false;
  return starts_with({"select", "with", "values", "table"}) && !has({"into"});
}

bool SqlStatement::has(std::initializer_list<std::string_view> any_keyword) const {
  return std::ranges::any_of(tokens, [&](const SqlToken& token) { return is_any(token, any_keyword); });
}

std::vector<SqlStatement> split_sql(std::string_view sql) {
  // More than any statement has whose tokens matter; a dump's INSERT would cost many times its size.
  constexpr size_t kMostTokensKept = 16'384;
  std::vector<SqlStatement> statements;
  bool open = false;
  size_t start = 0;
  int parentheses = 0;
  for (Lexer lexer(sql); lexer.skip_blanks_and_comments();) {
    const size_t token_start = lexer.position();
    SqlToken token = lexer.take_token();
    if (token.is("(")) ++parentheses;
    if (token.is(")")) --parentheses;
    if (token.is(";") && parentheses <= 0) {
      open = false;
      continue;
    }
    if (!std::exchange(open, true)) {
      start = token_start;
      statements.emplace_back();
    }
    SqlStatement& statement = statements.back();
    statement.text = sql.substr(start, lexer.position() - start);
    if (statement.tokens.size() < kMostTokensKept) statement.tokens.push_back(std::move(token));
  }
  return statements;
}

}  // namespace eleventh::detail
