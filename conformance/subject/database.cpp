#include "conformance/subject/database.h"

#include <fmt/format.h>
#include <libpq-fe.h>

#include <array>
#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>
#include <random>
#include <thread>

#include "conformance/base/errors.h"
#include "support/postgres.h"

namespace eleventh::conformance {

Database::Database(const std::string& url, Timing timing)
    : throwaway_(url.empty() ? std::make_unique<support::ThrowawayPostgres>() : nullptr),
      url_(throwaway_ ? throwaway_->url() : url),
      schema_(fmt::format("eleventh_{:08x}", std::random_device()())),
      timing_(timing),
      connection_(nullptr, PQfinish) {
  const std::array<const char*, 4> keys{"connect_timeout", "dbname", "application_name", nullptr};
  const std::array<const char*, 4> values{"10", url_.c_str(), "eleventh-conformance", nullptr};
  connection_.reset(PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1));
  if (PQstatus(connection_.get()) != CONNECTION_OK) {
    throw NoJudgement(fmt::format("cannot reach the database: {}", PQerrorMessage(connection_.get())));
  }
  PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
  query(fmt::format("SET statement_timeout = {}", timing.answer().count()));
  query("CREATE SCHEMA " + schema_);
}

Database::~Database() {
  if (throwaway_) {
    return;
  }
  try {
    terminate(schema_);
    query(fmt::format("DROP SCHEMA {} CASCADE", schema_));
  } catch (const NoJudgement& error) {
    fmt::print(stderr, "the schema {} is left behind: {}\n", schema_, error.what());
  }
}

void Database::check_url(const std::string& url) {
  const auto parsed = boost::urls::parse_uri(url);
  if (!parsed || (parsed->scheme() != "postgresql" && parsed->scheme() != "postgres")) {
    throw UsageError("--database takes a URL like postgresql://USER:PASSWORD@HOST:PORT/NAME");
  }
}

bool Database::on_loopback() const { return std::string_view(PQhostaddr(connection_.get())) == "127.0.0.1"; }

std::string Database::url_via(int port) const {
  boost::urls::url url(url_);
  url.set_host("127.0.0.1").set_port_number(port).set_query("sslmode=disable");
  return std::string(url.buffer());
}

int Database::port() const { return std::stoi(PQport(connection_.get())); }

std::string Database::unique_name() { return fmt::format("{}_{:06}", schema_, ++names_); }

std::vector<std::string> Database::query(const std::string& statement,
                                         const std::vector<std::string>& values) {
  std::vector<const char*> texts;
  texts.reserve(values.size());
  for (const auto& value : values) {
    texts.push_back(value.c_str());
  }
  const std::unique_ptr<PGresult, decltype(&PQclear)> result(
      PQexecParams(connection_.get(), statement.c_str(), static_cast<int>(texts.size()), nullptr,
                   texts.data(), nullptr, nullptr, 0),
      PQclear);
  if (PQresultStatus(result.get()) != PGRES_TUPLES_OK && PQresultStatus(result.get()) != PGRES_COMMAND_OK) {
    throw NoJudgement(fmt::format("the database failed: {}", PQerrorMessage(connection_.get())));
  }
  std::vector<std::string> column;
  column.reserve(PQntuples(result.get()));
  for (int row = 0; row < PQntuples(result.get()); ++row) {
    column.emplace_back(PQgetvalue(result.get(), row, 0));
  }
  return column;
}

int Database::connections(const std::string& application_name, const std::string& condition) {
  return static_cast<int>(
      query("SELECT pid FROM pg_stat_activity WHERE application_name = $1 AND " + condition,
            {application_name})
          .size());
}

void Database::terminate(const std::string& application_name, const std::string& condition) {
  const auto pids = query(
      "SELECT coalesce(array_agg(pid), '{}') FROM pg_stat_activity WHERE starts_with(application_name, $1) "
      "AND " +
          condition,
      {application_name});
  const auto started = Clock::now();
  while (!query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = ANY($1)", pids).empty()) {
    if (since(started) > timing_.answer()) {
      throw NoJudgement("the database does not end the subject's connections");
    }
    std::this_thread::sleep_for(Duration(2));
  }
}

}  // namespace eleventh::conformance
