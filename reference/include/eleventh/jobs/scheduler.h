// Runs batches on a schedule, once for each slot however many processes share the database.
//
//   Scheduler scheduler(pool, {.time_zone = "Europe/Paris"});
//   scheduler.add("invoices", Schedule::cron("30 2 * * *"), [] { send_invoices(); });
//   scheduler.start();
//
// A slot is skipped while an earlier run of its batch is alive, and slots that nobody was there for are not
// caught up.
#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <string>

#include "eleventh/db/pool.h"
#include "eleventh/jobs/schedule.h"
#include "eleventh/lifecycle/shutdown.h"

namespace eleventh {
namespace detail {
class SchedulerCore;
}

struct SchedulerOptions {
  size_t execute_threads = 10;    // The batches that this process runs at once; 0 means no limit.
  std::string time_zone = "UTC";  // An IANA name, for cron expressions.
  Duration heartbeat_interval = std::chrono::seconds(3);
  Duration stale_after = std::chrono::seconds(10);  // A run whose heartbeat is older counts as dead.
  Duration drain_timeout = std::chrono::seconds(15);
  Shutdown* shutdown = nullptr;  // Null: the global one.
};

// Thread-safe. Claims and heartbeats use no slot of the pool, but one connection of the scheduler's own.
class Scheduler {
 public:
  // Is given the slot that it runs for, on a virtual thread of its own and in a Context of its own. What it
  // throws is logged. It is cancelled if another process, taking it for dead, has started a later slot.
  using Batch = std::function<void(Instant slot)>;

  // Creates the tables if they are missing, so it parks and is a cancellation point. Throws
  // std::invalid_argument for a bad option, and DatabaseError if the tables are of a newer release.
  explicit Scheduler(Pool& pool, SchedulerOptions options = {});
  ~Scheduler();

  // `name` identifies the batch across processes. Throws std::logic_error after start(), or for a name in
  // use.
  void add(const std::string& name, Schedule schedule, Batch batch);
  template <std::invocable F>
  void add(const std::string& name, Schedule schedule, F batch) {
    add(name, std::move(schedule), [batch = std::move(batch)](Instant) mutable { batch(); });
  }

  // Reads the database's clock, so it parks and is a cancellation point.
  void start();
  // Starts no more, and parks until running batches have ended. Those that outlast the drain timeout are
  // cancelled. Not a cancellation point.
  void stop();

 private:
  std::unique_ptr<detail::SchedulerCore> core_;
  ShutdownEntry shutdown_entry_;
};

}  // namespace eleventh
