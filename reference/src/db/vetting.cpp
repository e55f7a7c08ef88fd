#include "db/vetting.h"

#include <fmt/format.h>

#include <algorithm>

#include "db/sql_text.h"

namespace eleventh::detail {
namespace {

// At the first analysis the last parameter takes the type void. At any later one it has that type from the
// start, and PostgreSQL drops such arguments from a call, so the function is not found.
constexpr std::string_view kGuard =
    "/* Never run. It fails on purpose after a change to the schema or its statistics. */\n"
    "with eleventh_guarded as ({}) select pg_catalog.void_send(${})";

constexpr const char* kNamesOfNote = R"sql(
  select exists (select from pg_catalog.pg_proc where proname = any ($1)
                 and (pronamespace <> 'pg_catalog'::regnamespace or proname = 'set_config')),
         exists (select from pg_catalog.pg_type where typname = any ($2)
                 and typnamespace <> 'pg_catalog'::regnamespace),
         exists (select from pg_catalog.pg_proc where proname = any ($1) and provolatile = 'v'))sql";

// The guard has locked every table that the statement uses.
constexpr const char* kMayBeHidden = R"sql(
  select case when cardinality(current_schemas(false)) < 2 then false else exists (
    select from pg_catalog.pg_locks
    join pg_catalog.pg_class on pg_class.oid = relation
    join pg_catalog.pg_namespace on pg_namespace.oid = relnamespace
    where pid = pg_backend_pid() and nspname = any ((current_schemas(false))[2:])) end)sql";

constexpr std::string_view kLockNotAvailable = "55P03";

struct NamesOfNote {
  bool foreign_function;
  bool foreign_type;
  bool volatile_function;
};

bool text_allows_caching(const SqlStatement& statement) {
  const auto is_string = [](const SqlToken& token) { return token.kind == SqlToken::Kind::string; };
  if (std::ranges::any_of(statement.tokens, is_string)) return false;
  // The rest are those that the guard cannot wrap.
  return statement.starts_with({"insert", "update", "delete"}) || statement.is_plain_query();
}

Result ask(PgWire& wire, const char* sql, Parameters parameters = {}) {
  wire.send(sql, parameters);
  wire.sync();
  Replies replies = wire.receive();
  replies.check();
  return replies.take_last();
}

NamesOfNote look_up_names(PgWire& wire, std::span<const SqlStatement> statements) {
  std::vector<std::string> names;
  std::vector<std::string> type_names;
  for (const SqlStatement& statement : statements) {
    bool may_name_type = false;
    for (const SqlToken& token : statement.tokens) {
      if (token.is_name()) names.push_back(token.text);
      if (token.is_name() && may_name_type) type_names.push_back(token.text);
      may_name_type = token.is(":") || token.is("as") ||
                      (token.is(".") && !type_names.empty() && type_names.back() == names.back());
    }
  }
  const auto [function, type, is_volatile] =
      ask(wire, kNamesOfNote, std::array{Parameter(names), Parameter(type_names)})
          .one()
          .as<bool, bool, bool>();
  return {function, type, is_volatile};
}

// The generic plan, from which no value of a parameter can have removed anything. It is made for a copy, as a
// prepared statement keeps its plan.
std::string plan_for_a_parallel_worker(PgWire& wire, const std::string& sql, const ParameterTypes& parameters,
                                       const std::string& copy) {
  const bool renamed = PQserverVersion(wire.handle()) >= 160000;
  const std::string nulls =
      fmt::format("({})", fmt::join(std::vector<std::string_view>(parameters.size(), "null"), ", "));
  wire.send(renamed ? "set local debug_parallel_query = on" : "set local force_parallel_mode = on");
  wire.send("set local max_parallel_workers_per_gather = 1");
  wire.send("set local plan_cache_mode = force_generic_plan");
  wire.send_prepare(copy, sql, parameters);
  const std::string explain =
      fmt::format("explain (verbose, costs off) execute {}{}", copy, parameters.empty() ? "" : nulls);
  std::string plan;
  for (const Row& line : ask(wire, explain.c_str())) plan += line.get<std::string>(0) + "\n";
  ask(wire, ("deallocate " + copy).c_str());
  return plan;
}

bool is_inert(PgWire& wire, const std::string& plan) {
  if (!plan.starts_with("Gather\n") || !plan.contains("\n  Single Copy: true\n")) return false;
  const NamesOfNote names = look_up_names(wire, split_sql(plan));
  return !names.foreign_function && !names.volatile_function;
}

Verdict vet_in_transaction(PgWire& wire, const std::vector<SqlStatement>& parsed,
                           const ParameterTypes& parameters, const std::string& name,
                           const std::string& guard) {
  const SqlStatement& statement = parsed.front();
  const std::string sql(statement.text);
  const NamesOfNote names = look_up_names(wire, parsed);
  if (names.foreign_function || (names.foreign_type && statement.has({":", "cast"})))
    return Verdict::not_cacheable;
  // The guard comes first, so that any change from here on makes it fail.
  wire.send_prepare(guard, fmt::format(kGuard, sql, parameters.size() + 1), parameters);
  wire.send_prepare(name, sql, parameters);
  if (ask(wire, kMayBeHidden).one().get<bool>(0)) return Verdict::failed;
  if (names.volatile_function || statement.starts_with({"insert", "update", "delete"}))
    return Verdict::cacheable;
  return is_inert(wire, plan_for_a_parallel_worker(wire, sql, parameters, name + "_copy"))
             ? Verdict::inert
             : Verdict::cacheable;
}

}  // namespace

Verdict vet_and_prepare(PgWire& wire, const std::string& sql, const ParameterTypes& parameters,
                        const std::string& name, const std::string& guard) {
  const std::vector<SqlStatement> parsed = split_sql(sql);
  if (parsed.size() != 1 || !text_allows_caching(parsed.front())) return Verdict::not_cacheable;
  Verdict verdict = Verdict::failed;
  try {
    // The borrower who pays for this may have no use for the table that a migration has locked.
    wire.send("start transaction read only");
    wire.send("set local lock_timeout = '5ms'");
    verdict = vet_in_transaction(wire, parsed, parameters, name, guard);
  } catch (const DatabaseError& error) {
    if (error.sqlstate().empty()) throw;
    if (error.sqlstate() == kLockNotAvailable) verdict = Verdict::table_is_locked;
  }
  ask(wire, "rollback");
  return verdict;
}

}  // namespace eleventh::detail
