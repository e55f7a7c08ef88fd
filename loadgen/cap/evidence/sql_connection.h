#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "loadgen/base/clock.h"

struct pg_conn;

namespace eleventh::loadgen::cap {

// A connection to PostgreSQL or PgBouncer. Each call ends within a few seconds, and on Ctrl-C: a full pooler
// keeps its clients waiting for minutes. Any failure throws NoJudgement, after which it cannot be used.
class SqlConnection {
 public:
  using Row = std::map<std::string, std::string>;  // By column.

  // A `database` that is not empty replaces the one in the string.
  explicit SqlConnection(const std::string& connection_string, const std::string& database = "");

  // The rows that its statements give.
  std::vector<Row> query(const std::string& sql);

  [[nodiscard]] int backend_pid() const;
  [[nodiscard]] int port() const;
  [[nodiscard]] std::string database() const;

 private:
  void await(short events, Instant deadline) const;
  [[noreturn]] void fail() const;

  std::shared_ptr<pg_conn> connection_;
};

// Throws UsageError, which never quotes the string.
void check_connection_string(const std::string& connection_string);

}  // namespace eleventh::loadgen::cap
