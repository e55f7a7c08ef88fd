#include "loadgen/cap/evidence/sql_connection.h"

#include <fmt/format.h>
#include <libpq-fe.h>
#include <poll.h>

#include <array>
#include <cstdlib>

#include "loadgen/base/errors.h"
#include "loadgen/base/process.h"
#include "loadgen/base/text.h"

namespace eleventh::loadgen::cap {
namespace {

constexpr Duration kLongestConnect = 5s;
constexpr Duration kQueryTimeout = 2s;
constexpr int kPollMilliseconds = 100;

}  // namespace

void check_connection_string(const std::string& connection_string) {
  const std::shared_ptr<PQconninfoOption> parsed(PQconninfoParse(connection_string.c_str(), nullptr),
                                                 PQconninfoFree);
  if (!parsed) {
    throw UsageError("--database must look like postgresql://user:password@host:5432/name");
  }
  for (const PQconninfoOption* option = parsed.get(); option->keyword != nullptr; ++option) {
    const std::string_view keyword = option->keyword;
    const std::string_view value = option->val != nullptr ? option->val : "";
    if ((keyword == "host" || keyword == "port" || keyword == "dbname") &&
        value.find('@', 1) != std::string_view::npos) {
      throw UsageError("the password in --database must have @ written as %40, and / as %2F");
    }
  }
}

SqlConnection::SqlConnection(const std::string& connection_string, const std::string& database) {
  const std::array<const char*, 5> keys{"fallback_application_name", "client_encoding", "dbname", "dbname",
                                        nullptr};
  const std::array<const char*, 5> values{"eleventh-loadgen", "UTF8", connection_string.c_str(),
                                          database.c_str(), nullptr};
  connection_.reset(PQconnectStartParams(keys.data(), values.data(), 1), PQfinish);
  PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
  const Instant deadline = Clock::now() + kLongestConnect;
  for (PostgresPollingStatusType state = PGRES_POLLING_WRITING; state != PGRES_POLLING_OK;
       state = PQconnectPoll(connection_.get())) {
    if (PQstatus(connection_.get()) == CONNECTION_BAD) {
      fail();
    }
    await(state == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline);
  }
}

void SqlConnection::await(short events, Instant deadline) const {
  pollfd socket{.fd = PQsocket(connection_.get()), .events = events};
  while (poll(&socket, 1, kPollMilliseconds) <= 0) {
    if (interrupted() || Clock::now() > deadline) {
      throw NoJudgement(interrupted() ? "interrupted" : "it does not answer");
    }
  }
}

void SqlConnection::fail() const {
  const std::string_view message = PQerrorMessage(connection_.get());
  throw NoJudgement(printable(message.substr(0, message.find('\n'))));
}

std::vector<SqlConnection::Row> SqlConnection::query(const std::string& sql) {
  PGconn* connection = connection_.get();
  const Instant deadline = Clock::now() + kQueryTimeout;
  if (PQsendQuery(connection, sql.c_str()) == 0) {
    fail();
  }
  for (std::vector<Row> rows;;) {
    while (PQisBusy(connection) != 0) {
      await(POLLIN, deadline);
      if (PQconsumeInput(connection) == 0) {
        fail();
      }
    }
    const std::shared_ptr<PGresult> result(PQgetResult(connection), PQclear);
    if (!result) {
      return rows;
    }
    if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR) {
      fail();
    }
    for (int row = 0; row < PQntuples(result.get()); ++row) {
      Row& cells = rows.emplace_back();
      for (int column = 0; column < PQnfields(result.get()); ++column) {
        cells[PQfname(result.get(), column)] = PQgetvalue(result.get(), row, column);
      }
    }
  }
}

int SqlConnection::backend_pid() const { return PQbackendPID(connection_.get()); }

int SqlConnection::port() const {
  return static_cast<int>(std::strtol(PQport(connection_.get()), nullptr, 10));
}

std::string SqlConnection::database() const { return PQdb(connection_.get()); }

}  // namespace eleventh::loadgen::cap
