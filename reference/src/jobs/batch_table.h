// The scheduler's table: for each batch, the time up to which its slots are settled, and the run in progress.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "eleventh/jobs/schedule.h"
#include "jobs/storage.h"

namespace eleventh::detail {

// Thread-safe. Calls park, are cancellation points and throw the pool's errors, unless they say otherwise.
// Each may be repeated after an error.
class BatchTable {
 public:
  BatchTable(Pool& pool, Duration stale_after);

  // True if the slot is now the run `token`'s: nobody has had it, and no earlier run is alive. The caller
  // knows that the run `ended` is not, even if finish() failed.
  bool claim(const std::string& batch, Instant slot, int64_t token, int64_t ended);
  // Returns the runs that still hold their batch.
  std::vector<int64_t> heartbeat(const std::vector<int64_t>& tokens);
  // Also settles the slots that came due during the run.
  void finish(int64_t token);

  void read_clock();
  // These never park. now() is the database's time: its last reading plus the time since, so never ahead.
  Instant now() const;
  void close() { pool_->close(); }

 private:
  SidePool pool_;
  const Duration stale_after_;
  std::atomic<Instant::duration> clock_offset_{};  // From Clock to the database's.
};

}  // namespace eleventh::detail
