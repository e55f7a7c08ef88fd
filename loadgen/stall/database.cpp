#include "loadgen/stall/database.h"

#include <fmt/format.h>
#include <libpq-fe.h>

#include <algorithm>
#include <array>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"

namespace eleventh::loadgen {
namespace {

constexpr const char* kPreamble = R"sql(
  BEGIN READ ONLY;
  SET LOCAL statement_timeout = '2s';
  SET LOCAL standard_conforming_strings = on;)sql";

// Literals may be secrets, and they keep alike queries apart. A long query is cut off by the
// server, so the last literal may lack its closing quote.
constexpr const char* kActivity = R"sql(
  SELECT application_name, state,
         left(regexp_replace(regexp_replace(regexp_replace(regexp_replace(query,
           '\$([A-Za-z_]*)\$.*', '?'),
           '''([^''\\]|''''|\\.?)*(''|$)', '?', 'g'),
           '(?<![$\w])\.?\d[\w.]+', '?', 'g'),
           '\s+', ' ', 'g'), 200),
         count(*), datname, datname = current_database()
  FROM pg_catalog.pg_stat_activity
  WHERE pid <> pg_backend_pid() AND datname IS NOT NULL AND usename IS NOT NULL
    AND coalesce(backend_type, 'client backend') = 'client backend'
  GROUP BY 1, 2, 3, 5)sql";

constexpr const char* kLasting = R"sql(
  SELECT count(*) FROM pg_catalog.pg_stat_activity
  WHERE datname = current_database() AND backend_type = 'client backend'
    AND xact_start < now() - interval '{} ms'
    AND xact_start > (SELECT backend_start FROM pg_catalog.pg_stat_activity WHERE pid = pg_backend_pid()))sql";

// Numbers do not keep queries apart either.
std::string key_of(const SessionGroup& group) {
  std::string query = group.query;
  std::erase_if(query, [](char c) { return c == '?' || (c >= '0' && c <= '9'); });
  return group.application + '\n' + group.state + '\n' + query;
}

std::string first_line_of_error(const PGconn* connection) {
  const std::string_view message = PQerrorMessage(connection);
  return printable(message.substr(0, message.find('\n')));
}

}  // namespace

DatabaseWatch::DatabaseWatch(const std::string& connection_string) {
  // libpq's own message would quote the string, password and all.
  PQconninfoOption* parsed = PQconninfoParse(connection_string.c_str(), nullptr);
  if (parsed == nullptr) {
    throw UsageError("--database must look like postgresql://user:password@host:5432/name");
  }
  const bool stray_at = [&] {
    for (const PQconninfoOption* option = parsed; option->keyword != nullptr; ++option) {
      const std::string_view keyword = option->keyword;
      const std::string_view value = option->val != nullptr ? option->val : "";
      if ((keyword == "host" || keyword == "port" || keyword == "dbname") &&
          value.find('@', 1) != std::string_view::npos) {
        return true;
      }
    }
    return false;
  }();
  PQconninfoFree(parsed);
  if (stray_at) {
    throw UsageError("the password in --database must have @ written as %40, and / as %2F");
  }
  const std::array<const char*, 5> keys{"connect_timeout", "fallback_application_name", "client_encoding",
                                        "dbname", nullptr};
  const std::array<const char*, 5> values{"5", "eleventh-loadgen", "UTF8", connection_string.c_str(),
                                          nullptr};
  connection_.reset(PQconnectdbParams(keys.data(), values.data(), 1), PQfinish);
  if (PQstatus(connection_.get()) != CONNECTION_OK) {
    throw NoJudgement("cannot reach the database: " + first_line_of_error(connection_.get()));
  }
  before_ = sample();
}

std::shared_ptr<PGresult> DatabaseWatch::read(const std::string& query) {
  std::shared_ptr<PGresult> rows(PQexec(connection_.get(), (kPreamble + query).c_str()), PQclear);
  const std::string error = first_line_of_error(connection_.get());
  PQclear(PQexec(connection_.get(), "ROLLBACK"));
  if (PQresultStatus(rows.get()) != PGRES_TUPLES_OK) {
    throw NoJudgement("cannot read pg_stat_activity: " + error);
  }
  return rows;
}

DatabaseWatch::Sample DatabaseWatch::sample() {
  const auto rows = read(kActivity);
  Sample now;
  for (int row = 0; row < PQntuples(rows.get()); ++row) {
    const auto cell = [&](int column) { return printable(trim(PQgetvalue(rows.get(), row, column))); };
    SessionGroup group;
    group.application = cell(0);
    group.state = cell(1);
    group.query = group.state.empty() ? "" : cell(2);
    Groups& groups = cell(5) == "t" ? now.here : now.elsewhere[cell(4)];
    groups.try_emplace(key_of(group), group).first->second.loaded += std::stoi(cell(3));
  }
  return now;
}

std::string DatabaseWatch::most_grown_elsewhere(const Sample& now) {
  std::string name;
  int most = 0;
  for (const auto& [database, groups] : now.elsewhere) {
    const Groups& before = before_.elsewhere[database];
    int grown = 0;
    for (const auto& [key, group] : groups) {
      grown += std::max(group.loaded - (before.contains(key) ? before.at(key).loaded : 0), 0);
    }
    if (grown > most) {
      most = grown;
      name = database;
    }
  }
  return name;
}

DatabaseEvidence DatabaseWatch::under_load() {
  DatabaseEvidence evidence;
  for (const auto& [key, group] : before_.here) {
    evidence.before += group.loaded;
  }
  try {
    Sample now = sample();
    for (auto& [key, group] : now.here) {
      group.before = before_.here.contains(key) ? before_.here.at(key).loaded : 0;
      evidence.loaded += group.loaded;
      evidence.hidden += group.state.empty() ? group.loaded : 0;
      if (group.loaded > group.before) {
        evidence.groups.push_back(group);
      }
    }
    if (evidence.groups.empty()) {
      evidence.grew_elsewhere = most_grown_elsewhere(now);
    }
  } catch (const NoJudgement& failure) {
    evidence.error = failure.what();
  }
  std::ranges::sort(evidence.groups, {},
                    [](const SessionGroup& group) { return group.before - group.loaded; });
  return evidence;
}

void DatabaseWatch::after_load(DatabaseEvidence& evidence) {
  try {
    const Groups now = sample().here;
    for (SessionGroup& group : evidence.groups) {
      const auto found = now.find(key_of(group));
      group.after = found == now.end() ? 0 : found->second.loaded;
    }
  } catch (const NoJudgement& failure) {
    evidence.error = failure.what();
  }
}

int DatabaseWatch::lasting_transactions(Duration at_least) {
  try {
    const auto rows = read(fmt::format(kLasting, at_least / 1ms));
    return std::stoi(PQgetvalue(rows.get(), 0, 0));
  } catch (const NoJudgement&) {
    return 0;  // The sample that follows reports it.
  }
}

}  // namespace eleventh::loadgen
