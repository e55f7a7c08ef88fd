// The scheduler's table: for each batch, the time up to which its slots are settled, and the run in progress.
#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <string>
#include <vector>

#include "eleventh/jobs/schedule.h"
#include "eleventh/threads/event.h"
#include "jobs/storage.h"

namespace eleventh::detail {

struct Run {
  std::string batch;
  int64_t token;
};

// Thread-safe. Calls park and throw the pool's errors unless they say otherwise, and may be repeated after an
// error. Changes that are waiting at the same time share a round trip, so they are not cancellation points.
class BatchTable {
 public:
  BatchTable(Pool& pool, Duration stale_after);

  // True if the slot is now this run's: nobody has had it, and no earlier run is alive. The caller knows that
  // the run with the token `ended` is not, even if its finish() failed.
  bool claim(const Run& run, Instant slot, int64_t ended);
  // Returns, in ascending order, tokens among which are those of the runs that still hold their batch.
  std::vector<int64_t> heartbeat(const std::vector<Run>& runs);
  // Also settles the slots that came due during the run. If a claim is about to follow, this waits a moment
  // to share its round trip, and so does not hold it up.
  void finish(const Run& run, bool claim_follows);

  // A cancellation point.
  void read_clock();
  // These never park. now() is the database's time: its last reading plus the time since, so never ahead.
  Instant now() const;
  void close() { pool_->close(); }

 private:
  struct Change {
    const char* kind;
    std::string batch;
    int64_t token;
    int64_t slot_microseconds = 0;
    int64_t ended = 0;
  };

  struct RoundTrip {
    std::vector<Change> changes;
    std::atomic<bool> has_leader = false;
    Event ended;
    std::vector<int64_t> applied;  // Tokens, in ascending order.
    std::exception_ptr error;
  };

  std::shared_ptr<const RoundTrip> apply(const std::vector<Change>& changes, Duration linger = {});
  void lead(RoundTrip& trip);
  void send(RoundTrip& trip);

  SidePool pool_;
  const Duration stale_after_;
  std::atomic<Instant::duration> clock_offset_{};  // From Clock to the database's.
  Mutex sending_;
  std::mutex boarding_;
  std::shared_ptr<RoundTrip> next_trip_ = std::make_shared<RoundTrip>();
};

}  // namespace eleventh::detail
