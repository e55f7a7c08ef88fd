// One connection's prepared statements, which never change a result.
//
// PostgreSQL analyses a prepared statement again when something that it depends on changes, but keeps the old
// types of its parameters. So each has a twin, its guard, with the same dependencies, whose second analysis
// fails. The guard is described just ahead of the statement, in the same round trip: if it fails, the server
// skips the statement, which is then sent afresh. What PostgreSQL does not track keeps a statement out of the
// cache (vetting.h).
#pragma once

#include <atomic>
#include <string>
#include <unordered_map>
#include <vector>

#include "db/pg_wire.h"
#include "db/speed_record.h"

namespace eleventh::detail {

struct CachedStatement {
  std::string name;
  std::string guard;
  bool inert = false;  // It can neither write, nor lock a row, nor leave any state on its connection.
  SpeedRecord speed;
  uint64_t guarded_in_transaction = 0;  // Which then holds locks on all that it depends on.
};

// For one thread at a time.
class StatementCache {
 public:
  // `schema_epoch` is shared by a pool: when one connection's guard fails, all start over, and so spare the
  // server's log their errors.
  StatementCache(PgWire& wire, size_t capacity, Borrowers borrowers, std::atomic<uint64_t>& schema_epoch);

  // If so, they have no guard.
  bool trusts_statements() const { return borrowers_ == Borrowers::the_library; }
  // Null unless it is prepared for such parameters. Valid until the next catch_up() or forget_all().
  CachedStatement* find(std::string_view sql, Parameters parameters);
  // Counts a run that was not prepared, and succeeded.
  void note_fresh_run(std::string_view sql, Parameters parameters);
  void note_stale() { ++schema_epoch_; }
  // Outside a transaction: drops what is stale, and prepares what has been run often enough. May park.
  void catch_up();
  // The server has dropped every prepared statement.
  void forget_all();

 private:
  struct Hash {
    using is_transparent = void;
    size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
  };
  struct Known {
    size_t fresh_runs = 0;
    ParameterTypes parameters;
    std::optional<CachedStatement> prepared;
  };

  void start_over();
  void prepare(const std::string& sql, Known& known);

  PgWire& wire_;
  const size_t capacity_;
  const Borrowers borrowers_;
  std::atomic<uint64_t>& schema_epoch_;
  uint64_t epoch_;
  std::unordered_map<std::string, Known, Hash, std::equal_to<>> known_;
  std::vector<std::string> due_;
  size_t names_used_ = 0;  // Since it started over.
  size_t runs_needed_;
  Deadline started_over_at_;
};

}  // namespace eleventh::detail
