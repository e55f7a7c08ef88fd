#pragma once

#include <string>
#include <vector>

#include "db/pg_wire.h"

namespace eleventh::detail {

// Parks.
bool is_behind_pooler(PgWire& wire);

// The statements that keep one connection's session as it was after the login and db.connection_init_sql.
struct SessionSql {
  // Asks the server who it is, and runs the init SQL. Parks.
  static SessionSql start(PgWire& wire, const PoolOptions& options);

  // A pooler may give each transaction another of the server's connections, and ours to another client. So
  // nothing stays prepared, and the opening and the reset must travel with the work that they surround.
  bool behind_pooler = false;
  std::vector<std::string> opening;  // Before each use.
  std::vector<std::string> reset;    // After each use that may have left state.
  // The same as one text, which halves the server's work. It is parsed under the borrower's settings, so it
  // is empty if the reset has more than our own fixed words.
  std::string commit_and_reset;
  bool reset_deallocates = false;
};

}  // namespace eleventh::detail
