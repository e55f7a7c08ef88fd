#include "conformance/profiles/scheduler/app.h"

#include <fmt/format.h>

#include <utility>

#include "conformance/base/text.h"

namespace eleventh::conformance::scheduler {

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

bool beats(Cluster& cluster, Node& node, const std::string& batch, int times) {
  const auto route = "heartbeat-" + batch;
  auto last = node.ask(route);
  int runs = node.runs(batch);
  for (int left = times; left > 0; --left) {
    const bool moved = cluster.await([&] {
      const auto before = std::exchange(last, node.ask(route));
      const int runs_before = std::exchange(runs, node.runs(batch));
      return last != before && runs == runs_before;
    });
    if (!moved) {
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

}  // namespace eleventh::conformance::scheduler
