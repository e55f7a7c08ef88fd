#include <fmt/format.h>

#include <utility>

#include "conformance/base/text.h"
#include "conformance/profiles/jobs/scheduler_app.h"

namespace eleventh::conformance {
namespace jobs {

std::vector<std::string> SchedulerApp::add_long(int count) {
  std::vector<std::string> ids;
  for (int nth = 1; nth <= count; ++nth) {
    const auto& id = ids.emplace_back(fmt::format("long{}", nth));
    batches.push_back(step(id, {wait_at(id)}));
  }
  return ids;
}

json::object SchedulerApp::build() const {
  Objects routes;
  for (const auto* role : {"clock", "heartbeat"}) {
    routes.push_back(route(role, {action("list_threads", {{"role", role}, {"name", "kinds"}})}));
  }
  auto named = batches;
  for (auto& batch : named) {
    const std::string id(text_at(batch, "id"));
    batch["batch"] = cluster.name_of(id);
    routes.push_back(route("heartbeat-" + id, {action("read_heartbeat", {{"of", id}, {"name", "beat"}})}));
  }
  json::object settings;
  settings["scheduler"] = json::object{{"execute_threads", execute_threads},
                                       {"every_ms", every.count()},
                                       {"heartbeat_ms", heartbeat.count()},
                                       {"stale_ms", stale.count()},
                                       {"batches", array_of(std::move(named))}};
  return app_of(std::move(routes), std::move(settings));
}

bool await_runs(Cluster& cluster, const std::string& batch, int count, Duration expected) {
  const int before = cluster.runs(batch);
  for (int nth = 1; nth <= count; ++nth) {
    if (!cluster.await([&] { return cluster.runs(batch) >= before + nth; }, expected)) {
      return false;
    }
  }
  return true;
}

// The threads of the app before may take a moment to end.
void require_one_thread(Trial& trial, Cluster& cluster, Node& node, std::string_view role,
                        std::string_view kind, std::string_view rule) {
  std::string kinds;
  const bool one = cluster.await([&] { return (kinds = node.ask(role)) == kind; });
  trial.require(one, {{rule}}, fmt::format("the {} is one {} thread", role, kind),
                "its threads are " + excerpt(kinds));
}

}  // namespace jobs

Profile scheduler_profile() {
  using enum Level;
  Profile profile{
      .name = "scheduler",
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
               "Whether slots count from a fixed time or from the last run."}};
  for (const auto& some : {jobs::clock_properties(), jobs::heartbeat_properties()}) {
    profile.properties.insert(profile.properties.end(), some.begin(), some.end());
  }
  return profile;
}

}  // namespace eleventh::conformance
