#pragma once

#include <string>
#include <vector>

#include "conformance/profiles/shared/cluster.h"

namespace eleventh::conformance::scheduler {

// An app with a scheduler, whose batches are all due at the same interval.
struct SchedulerApp {
  // Adds `count` batches "long1", "long2"... that each block at the gate of that name. Returns their ids.
  std::vector<std::string> add_long(int count);
  // It has a route "heartbeat-ID" for each batch, and "clock" and "heartbeat", which list those threads.
  json::object build() const;

  const Cluster& cluster;
  Objects batches = {};
  int execute_threads = 1000;
  Duration every{20};
  Duration heartbeat{20};
  Duration stale = kNeverStale;
};

// A subject that runs one batch at a time breaks SCHED-1, whichever rule was being tried.
inline constexpr std::string_view kHeldUp = "held up";

// Waits for `count` more runs of a batch, with new patience for each.
bool await_runs(Cluster& cluster, const std::string& batch, int count, Duration expected = {});
// Whether a batch's heartbeat moves on several times. A new run of the batch is no heartbeat.
bool beats(Cluster& cluster, Node& node, const std::string& batch, int times);
// Requires that the threads with this role, "clock" or "heartbeat", are exactly one of this kind.
void require_one_thread(Trial& trial, Cluster& cluster, Node& node, std::string_view role,
                        std::string_view kind, std::string_view rule);

}  // namespace eleventh::conformance::scheduler
