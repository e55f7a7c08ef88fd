// Cuts SQL into statements and tokens, by PostgreSQL's lexical rules. It knows nothing of the grammar.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace eleventh::detail {

struct SqlToken {
  enum class Kind { word, quoted_name, string, other };

  bool is(std::string_view keyword_or_sign) const {
    return (kind == Kind::word || kind == Kind::other) && text == keyword_or_sign;
  }
  bool is_name() const { return kind == Kind::word || kind == Kind::quoted_name; }

  Kind kind;
  std::string text;  // A word in lower case, a name without its quotes, nothing for a string.
};

struct SqlStatement {
  bool starts_with(std::initializer_list<std::string_view> any_keyword) const;
  bool has(std::initializer_list<std::string_view> any_keyword) const;
  // Whether it is a query with no writes of its own, in a WITH or by INTO. Its functions may still write.
  bool is_plain_query() const;

  std::string_view text;         // From its first token to its last.
  std::vector<SqlToken> tokens;  // Never empty.
};

// A semicolon in the body of a BEGIN ATOMIC function counts as the end of a statement.
std::vector<SqlStatement> split_sql(std::string_view sql);

}  // namespace eleventh::detail
