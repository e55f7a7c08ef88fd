#pragma once

#include <optional>
#include <string>

#include "loadgen/cap/evidence/snapshot.h"
#include "loadgen/cap/evidence/sql_connection.h"

namespace eleventh::loadgen::cap {

// Reads pg_stat_activity, or if the address is PgBouncer's, its pools. It only reads.
class DatabaseSource final : public Source {
 public:
  // Throws UsageError, or NoJudgement if it cannot connect.
  explicit DatabaseSource(const std::string& connection_string);

  void add_to(Snapshot& snapshot, const std::stop_token& stop) override;

 private:
  void read_activity(DatabaseState& state);
  void read_pools(DatabaseState& state);

  std::optional<SqlConnection> connection_;
  bool pooler_ = false;
  int port_ = 0;
  std::string error_;
};

}  // namespace eleventh::loadgen::cap
