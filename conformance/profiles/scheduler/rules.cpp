#include "conformance/profiles/properties.h"

namespace eleventh::conformance {

Profile scheduler_profile() {
  using enum Level;
  return {.name = "scheduler",
          .summary = "Batches start on a schedule, in one of the processes that share a PostgreSQL database.",
          .rules =
              {{"SCHED-1", kMust,
                "The clock is one platform thread. Batches run on virtual threads, and a long one delays no "
                "tick.",
                "A slow night's report must not hold back the job that is due every minute.", true},
               {"SCHED-2", kMust, "At most `execute_threads` batches run at once; 0 means no limit.",
                "Everything is due at midnight, and shares the pool with the users."},
               {"SCHED-3", kMust, "One virtual thread keeps the heartbeat of running batches fresh.",
                "It is how other processes tell a long run from a dead one.", true},
               {"SCHED-4", kShould,
                "A batch runs once per slot across processes, and a start is skipped while an earlier run's "
                "heartbeat is fresh.",
                "Adding a process must not send the invoices twice."},
               {"SCHED-5", kShould, "The heartbeat and the clock survive a database error.",
                "After one failover a live batch would look dead and run twice, or none would start again."}},
          .open = {"Whether a batch that finds no free thread waits for one or misses its slot.",
                   "Whether slots count from a fixed time or from the last run."},
          .properties = joined({scheduler::clock_properties(), scheduler::heartbeat_properties(),
                                scheduler::model_properties()})};
}

}  // namespace eleventh::conformance
