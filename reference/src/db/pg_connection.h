#pragma once

#include <string>
#include <unordered_map>

#include "db/convoy.h"
#include "db/pg_wire.h"

namespace eleventh::detail {

// The statement was changed or dropped behind our back, and has not run.
inline bool is_stale_statement(const DatabaseError& error) {
  return error.sqlstate() == "0A000" || error.sqlstate() == "26000";
}

// A connection that runs statements with parameters, and keeps them prepared.
class PgConnection final : public PgWire {
 public:
  // `schema_epoch` is shared by a pool: when one connection finds a stale statement, all prepare theirs anew.
  PgConnection(const PoolOptions& options, std::atomic<uint64_t>& schema_epoch);

  Result query(std::string_view sql, Parameters parameters);
  Result query_unprepared(const std::string& sql, Parameters parameters);

  // Whether `sql` may travel in a convoy on this connection. Outside a transaction; it may ask the server.
  bool may_travel(std::string_view sql);
  // Answers each rider, all of whose statements are the same quick one. Not a cancellation point.
  void run_convoy(std::span<Rider* const> riders) noexcept;

 private:
  class Trip;

  struct Hash {
    using is_transparent = void;
    size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
  };

  struct Prepared {
    std::string name;
    SpeedRecord speed;
    std::optional<bool> names_volatile_function;
  };

  Prepared& prepare(std::string_view sql);
  Result execute(Prepared& statement, Parameters parameters);
  int send_prepared(const std::string& name, Parameters parameters);

  std::unordered_map<std::string, Prepared, Hash, std::equal_to<>> prepared_;
  std::atomic<uint64_t>& schema_epoch_;
  uint64_t prepared_in_epoch_;
  size_t statements_named_ = 0;
};

}  // namespace eleventh::detail
