#include "db/session_state.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <stdexcept>

namespace eleventh::detail {
namespace {

constexpr std::string_view kForSettings =
    "run it after Pool::begin(), where it lasts until the transaction ends, or put it in "
    "db.connection_init_sql if every connection needs it";
constexpr std::string_view kForObjects =
    "run it after Pool::begin(), where it lasts until the transaction ends";

bool is_advisory_lock(std::string_view function) {
  return function.starts_with("pg_") && function.contains("_advisory_") &&
         (function.ends_with("_lock") || function.ends_with("_lock_shared"));
}

bool is_call(std::span<const SqlToken> tokens, size_t at) {
  return tokens[at].is_name() && at + 1 < tokens.size() && tokens[at + 1].is("(");
}

// Such a lock is meant to outlast its statement, unless the statement gives it back itself.
bool takes_session_lock(const SqlStatement& statement) {
  if (!statement.starts_with({"select", "with", "values", "insert", "update", "delete", "merge"}))
    return false;
  bool takes = false;
  for (size_t i = 0; i < statement.tokens.size(); ++i) {
    if (!is_call(statement.tokens, i)) continue;
    const std::string& function = statement.tokens[i].text;
    if (function.starts_with("pg_advisory_unlock")) return false;
    takes = takes || (is_advisory_lock(function) && !function.contains("_xact_"));
  }
  return takes;
}

// Whether it is a SELECT of nothing but calls that `makes_state` picks, each perhaps with a cast or an alias.
bool selects_only(const SqlStatement& statement, bool (*makes_state)(std::string_view function)) {
  if (!statement.starts_with({"select"})) return false;
  const std::span<const SqlToken> tokens = statement.tokens;
  int depth = 0;
  size_t items = 1;
  size_t calls = 0;
  for (size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i].is("(")) ++depth;
    if (tokens[i].is(")")) --depth;
    if (depth > 0) continue;
    if (tokens[i].is("from") && (i != 2 || !tokens[1].is("*")))
      return false;  // But not in "select * from set_config(...)".
    if (tokens[i].is(",")) ++items;
    if (is_call(tokens, i) && !makes_state(tokens[i].text)) return false;
    if (is_call(tokens, i)) ++calls;
  }
  return calls == items;
}

bool makes_temporary_object(const SqlStatement& statement) {
  const std::span<const SqlToken> tokens = statement.tokens;
  const bool creates = statement.starts_with({"create"});
  if (!creates && !statement.starts_with({"select", "with"})) return false;
  for (size_t i = 1; i + 1 < tokens.size(); ++i) {
    const SqlToken& before = tokens[i - 1];
    if (creates && (tokens[i].is("(") || tokens[i].is("as"))) return false;
    if (creates && tokens[i].is("pg_temp")) return true;
    if (!tokens[i].is("temp") && !tokens[i].is("temporary")) continue;
    if (creates && (before.is("create") || before.is("replace") || before.is("local") || before.is("global")))
      return true;
    if (before.is("into") && !statement.has({"insert", "merge"}) && !tokens[i + 1].is("from")) return true;
  }
  return false;
}

struct State {
  std::string_view what;
  std::string_view way;
};

// What the statement is there to make; an empty `what` if it does other work.
State state_made_by(const SqlStatement& statement) {
  const auto is_set_config = [](std::string_view function) { return function == "set_config"; };
  if (statement.starts_with({"set"}) || selects_only(statement, is_set_config))
    return {"a role or setting", kForSettings};
  if (statement.starts_with({"lock"}) || takes_session_lock(statement) ||
      selects_only(statement, is_advisory_lock)) {
    return {"a lock", kForObjects};
  }
  if (makes_temporary_object(statement)) return {"a temporary object", kForObjects};
  if (statement.starts_with({"declare"})) return {"a cursor", "use Pool::cursor()"};
  if (statement.starts_with({"prepare"}))
    return {"a prepared statement", "pass the statement itself to Pool::query(), which prepares it"};
  if (statement.starts_with({"listen"}))
    return {"a subscription", "use Pool::listen(), which has a connection of its own"};
  return {};
}

}  // namespace

void refuse_if_only_for_state(std::span<const SqlStatement> statements) {
  const auto does_other_work = [](const SqlStatement& one) { return state_made_by(one).what.empty(); };
  if (statements.empty() || std::ranges::any_of(statements, does_other_work)) return;
  const State state = state_made_by(statements.front());
  throw std::logic_error(fmt::format(
      "outside a transaction, {} is gone when its statement ends and the connection returns to the pool; {}",
      state.what, state.way));
}

void refuse_if_ends_transaction(std::span<const SqlStatement> statements) {
  bool in_function_body = false;
  for (const SqlStatement& statement : statements) {
    const bool ends_body = in_function_body && statement.starts_with({"end"});
    in_function_body = !ends_body && (in_function_body || statement.has({"atomic"}));
    const bool two_phase =
        statement.starts_with({"prepare"}) && statement.tokens.size() == 3 && statement.has({"transaction"});
    const bool ends = statement.starts_with({"commit", "end", "abort", "rollback"}) && !statement.has({"to"});
    if (two_phase || (ends && !ends_body))
      throw std::logic_error("end a transaction with commit() or rollback(), not SQL");
  }
}

bool mentions_prepare(std::string_view sql) {
  constexpr std::string_view kWord = "prepare";
  const auto is_word_character = [&](size_t at) {
    return at < sql.size() && (std::isalnum(static_cast<unsigned char>(sql[at])) != 0 || sql[at] == '_');
  };
  for (size_t at = 0; at + kWord.size() <= sql.size(); ++at) {
    if ((sql[at] != 'p' && sql[at] != 'P') || (at > 0 && is_word_character(at - 1))) continue;
    if (!is_word_character(at + kWord.size()) &&
        boost::iequals(sql.substr(at, kWord.size()), kWord, std::locale::classic())) {
      return true;
    }
  }
  return false;
}

}  // namespace eleventh::detail
