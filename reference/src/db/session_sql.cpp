#include "db/session_sql.h"

#include <fmt/format.h>

#include "db/session_state.h"

namespace eleventh::detail {
namespace {

// PgBouncer applies these from the login with SET, so a reset loses them.
void restore_login_settings(PGconn* handle, std::vector<std::string>& statements) {
  for (const char* name : {"client_encoding", "application_name", "DateStyle", "TimeZone"}) {
    const char* value = PQparameterStatus(handle, name);
    if (value == nullptr) continue;
    const std::unique_ptr<char, decltype(&PQfreemem)> literal(
        PQescapeLiteral(handle, value, std::string_view(value).size()), PQfreemem);
    if (literal) statements.push_back(fmt::format("set {} = {}", name, literal.get()));
  }
}

void append_init_sql(const PoolOptions& options, std::vector<std::string>& statements) {
  for (const SqlStatement& statement : split_sql(options.connection_init_sql))
    statements.emplace_back(statement.text);
}

}  // namespace

// A pooler hands out a process id of its own, as it must route the cancel requests itself.
bool is_behind_pooler(PgWire& wire) {
  wire.send_script("select pg_catalog.pg_backend_pid()");
  Replies replies = wire.receive();
  replies.check();
  return replies.take_last().one().get<int>(0) != PQbackendPID(wire.handle());
}

SessionSql SessionSql::start(PgWire& wire, const PoolOptions& options) {
  SessionSql session{.behind_pooler = is_behind_pooler(wire),
                     .reset = {kResetStatements.begin(), kResetStatements.end()}};
  session.reset_deallocates = session.behind_pooler || mentions_prepare(options.connection_init_sql);
  if (session.reset_deallocates) session.reset.emplace_back("deallocate all");
  if (session.behind_pooler) restore_login_settings(wire.handle(), session.reset);
  if (options.connection_init_sql.empty()) {
    if (!session.behind_pooler)
      session.commit_and_reset = fmt::format("commit;{}", fmt::join(session.reset, ";"));
    return session;
  }

  if (session.behind_pooler) {
    session.opening.emplace_back("start transaction");
    append_init_sql(options, session.opening);
    session.opening.emplace_back("end");
    return session;
  }
  append_init_sql(options, session.reset);
  wire.send_script(options.connection_init_sql);
  if (const Replies replies = wire.receive(); !replies.ok()) {
    const DatabaseError error = replies.error();
    throw DatabaseError(std::string("db.connection_init_sql failed: ") + error.what(), error.sqlstate());
  }
  return session;
}

}  // namespace eleventh::detail
