// The heartbeat, in good times and after a database error.

#include "conformance/profiles/properties.h"
#include "conformance/profiles/scheduler/app.h"

namespace eleventh::conformance::scheduler {
namespace {

void run_heartbeat(const Case& input, Trial& trial) {
  Cluster cluster(trial);
  SchedulerApp app{cluster};
  app.stale = trial.timing().scaled(1000);
  const auto batches = app.add_long(count_at(input, "long", 8));
  auto& node = cluster.install(app.build());
  for (const auto& id : batches) {
    Trial::assume(cluster.await([&] { return node.runs(id) > 0; }));
  }
  for (const auto& id : batches) {
    trial.require(beats(cluster, node, id, id == batches.front() ? 4 : 2), {{"SCHED-3"}},
                  id + "'s heartbeat keeps moving on", "it stands still");
  }
  require_one_thread(trial, cluster, node, "heartbeat", "virtual", "SCHED-3");
  trial.exercised("SCHED-3");
}

void run_outage(const Case& input, Trial& trial) {
  Cluster cluster(trial);
  SchedulerApp app{cluster, {step("tick")}};
  app.stale =
      trial.timing().scaled(1000);  // A run whose end is lost in the outage blocks its batch this long.
  app.add_long(1);
  auto& node = cluster.install(app.build());
  Trial::assume(cluster.await([&] { return node.runs("long1") > 0; }));
  Trial::assume(await_runs(cluster, "tick", 1) && beats(cluster, node, "long1", 2));
  cluster.break_database(at_least(trial, 150 + count_at(input, "outage", 60)));
  trial.note("the database fails for a moment");
  cluster.watch(Duration::zero());
  trial.require(await_runs(cluster, "tick", 3, app.stale), {{"SCHED-5"}}, "tick runs again", "it does not");
  trial.require(beats(cluster, node, "long1", 3), {{"SCHED-5"}}, "long1's heartbeat moves on again",
                "it stands still");
  trial.exercised("SCHED-5");
}

}  // namespace

Properties heartbeat_properties() {
  const auto heartbeat = []() { return Case{{"long", draw::between(2, 4)}}; };
  const auto outage = []() { return Case{{"outage", draw::between(1, 60)}}; };
  return {{"scheduler-heartbeat", {"SCHED-3"}, 2, heartbeat, run_heartbeat},
          {"scheduler-outage", {"SCHED-5"}, 2, outage, run_outage}};
}

}  // namespace eleventh::conformance::scheduler
