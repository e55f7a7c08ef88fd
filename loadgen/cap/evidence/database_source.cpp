#include "loadgen/cap/evidence/database_source.h"

#include <fmt/format.h>

#include <cstdlib>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"
#include "loadgen/cap/evidence/mask_sql.h"

namespace eleventh::loadgen::cap {
namespace {

constexpr const char* kConsole = "pgbouncer";

constexpr const char* kActivity = R"sql(
  BEGIN READ ONLY;
  SELECT application_name, state, query, datname, datname = current_database() AS named
  FROM pg_catalog.pg_stat_activity
  WHERE pid <> pg_backend_pid() AND datname IS NOT NULL AND usename IS NOT NULL
    AND coalesce(backend_type, 'client backend') = 'client backend';
  ROLLBACK)sql";

int number_in(const std::string& text) { return static_cast<int>(std::strtol(text.c_str(), nullptr, 10)); }

// Numbers do not keep queries apart.
std::string key_of(const Sessions& sessions) {
  std::string query = sessions.query;
  std::erase_if(query, [](char c) { return c == '?' || (c >= '0' && c <= '9'); });
  return sessions.application + '\n' + sessions.state + '\n' + query;
}

// A pooler makes up the process id that it gives at login. One that is full does not answer at all.
bool is_pooled(SqlConnection& connection) {
  try {
    return number_in(connection.query("SELECT pg_backend_pid() AS pid").at(0).at("pid")) !=
           connection.backend_pid();
  } catch (const NoJudgement&) {
    return true;
  }
}

}  // namespace

DatabaseSource::DatabaseSource(const std::string& connection_string) {
  check_connection_string(connection_string);
  try {
    connection_.emplace(connection_string);
  } catch (const NoJudgement& failure) {
    throw NoJudgement(fmt::format("cannot reach the database: {}", failure.what()));
  }
  port_ = connection_->port();
  pooler_ = connection_->database() == kConsole;
  if (pooler_ || !is_pooled(*connection_)) {
    return;
  }
  // Queries through the pool would take one of the slots that are being counted, and wait when it is full.
  pooler_ = true;
  try {
    connection_.emplace(connection_string, kConsole);
  } catch (const NoJudgement& failure) {
    error_ = fmt::format(
        "this is a pooler, and its console is closed to this role ({}); add the role to PgBouncer's "
        "stats_users, or "
        "give PostgreSQL's own address",
        failure.what());
  }
}

void DatabaseSource::add_to(Snapshot& snapshot, const std::stop_token& /*stop*/) {
  DatabaseState& state = snapshot.database.emplace(DatabaseState{.port = port_});
  try {
    if (connection_) {
      pooler_ ? read_pools(state) : read_activity(state);
    }
  } catch (const NoJudgement& failure) {
    connection_.reset();
    error_ =
        fmt::format("cannot read {}: {}", pooler_ ? "PgBouncer's pools" : "pg_stat_activity", failure.what());
  }
  state.error = error_;
}

void DatabaseSource::read_activity(DatabaseState& state) {
  for (SqlConnection::Row& row : connection_->query(kActivity)) {
    const Sessions sessions{.application = printable(row["application_name"]),
                            .state = row["state"],
                            .query = row["state"].empty() ? "" : mask_sql(row["query"])};
    SessionGroups& groups = row["named"] == "t" ? state.sessions : state.elsewhere[printable(row["datname"])];
    ++groups.try_emplace(key_of(sessions), sessions).first->second.count;
  }
}

void DatabaseSource::read_pools(DatabaseState& state) {
  for (SqlConnection::Row& row : connection_->query("SHOW POOLS")) {
    if (row["database"] != kConsole) {
      state.pools.push_back(
          {printable(row["database"]), number_in(row["cl_waiting"]), number_in(row["sv_active"])});
    }
  }
}

}  // namespace eleventh::loadgen::cap
