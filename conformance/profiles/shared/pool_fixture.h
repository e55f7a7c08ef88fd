#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "conformance/engine/deployment.h"
#include "conformance/subject/database.h"

namespace eleventh::conformance::pool {

// The pool of one case, as the database sees it. Connections of earlier cases are ended first.
struct PoolFixture {
  explicit PoolFixture(Trial& trial);

  // The settings of an app with this pool. A zero `timeout` waits for ever.
  json::object settings(int size, Duration timeout = {}) const;
  int connections(const std::string& condition = "true") const {
    return database.connections(name, condition);
  }

  // The case's own, so that a request of an earlier one that was given up cannot write to it.
  std::string table() const { return database.schema() + "." + name; }
  // Creates the table that insert() fills and rows() reads.
  void create_table() const;
  json::object insert(int number) const;
  // A statement that succeeds, and breaks a constraint that is checked at the commit.
  json::object fail_the_commit() const;
  int count(int number) const;
  // The committed rows, such as "1 2 5".
  std::string rows() const;

  Database& database;
  // Its application_name.
  std::string name;
  std::string url;
};

json::object sql(std::string_view name, std::string_view text);
// Records the process id of its connection as the value `pid`.
json::object ask_pid();
json::object transaction(json::object body, bool commit);
// Has rows to spare after the first, which holds the connection's process id.
inline constexpr std::string_view kLongQuery = "SELECT pg_backend_pid() FROM generate_series(1, 5000)";

// The route `holder`, which keeps a transaction open at the gate `hold`.
json::object holder_route();
// Sends users to holder_route() until `count` hold a slot, replacing any that time out. Returns
// their ids, which are fewer if patience ran out.
std::vector<std::string> fill(Deployment& deployment, Trial& trial, std::string_view prefix, int count);
// Requires that all `size` slots can be had, or blames `rule`.
void require_full_capacity(Deployment& deployment, Trial& trial, int size, std::string_view rule);

}  // namespace eleventh::conformance::pool
