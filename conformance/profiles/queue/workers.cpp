// The queue inside one process: its workers, and how it shares the app's pool and transactions.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "conformance/profiles/properties.h"
#include "conformance/profiles/queue/app.h"

namespace eleventh::conformance::queue {
namespace {

Case generate_backlogs() {
  Objects types;
  for (int left = draw::between(2, 3); left > 0; --left) {
    types.push_back({{"threads", draw::between(1, 5)}, {"spare", draw::between(1, 4)}});
  }
  return {{"types", array_of(std::move(types))}};
}

struct Backlog {
  std::string type;
  int threads;
  int messages;
};

// The id of a message of this type that is at its gate.
std::string one_running(const Node& node, const std::string& type) {
  for (const auto& event : node.events()) {
    if (event.kind == "enter" && event.name.starts_with(type + "-") && !node.find("", "leave", event.name)) {
      return event.name;
    }
  }
  return {};
}

// Every type has a backlog. They are worked off one message and one type at a time, while the rest stay
// blocked.
void run_backlogs(const Case& input, Trial& trial) {
  Cluster cluster(trial);
  QueueApp app{cluster};
  std::vector<Backlog> backlogs;
  Objects enqueues;
  for (const auto& each : list_at(input, "types")) {
    const int threads = count_at(each.as_object(), "threads", 5);
    const auto& backlog = backlogs.emplace_back(Backlog{fmt::format("t{}", backlogs.size() + 1), threads,
                                                        threads + count_at(each.as_object(), "spare")});
    app.threads[backlog.type] = threads;
    for (int nth = 1; nth <= backlog.messages; ++nth) {
      const auto id = fmt::format("{}-m{}", backlog.type, nth);
      enqueues.push_back(
          app.add(backlog.type, id, {action("read_virtual", {{"name", "virtual"}}), wait_at(id)}));
    }
  }
  app.routes = {route("fill", std::move(enqueues))};
  auto& node = cluster.install(app.build());
  node.ask("fill");

  const auto require_running = [&](const Backlog& backlog, int left) {
    const auto prefix = backlog.type + "-";
    const int due = std::min(backlog.threads, left);
    const auto expected = fmt::format("{}: {} of {} messages run", backlog.type, due, left);
    const bool enough = cluster.await([&] { return node.running(prefix) >= due; });
    trial.require(enough, {{"MQ-1"}, {}, kUndelivered}, expected,
                  fmt::format("{} run", node.running(prefix)));
    trial.require(node.peak(prefix) <= backlog.threads, {{"MQ-1"}},
                  fmt::format("{}: never over {}", backlog.type, backlog.threads),
                  fmt::format("{} run at once", node.peak(prefix)));
  };
  for (const auto& backlog : backlogs) {
    require_running(backlog, backlog.messages);
  }
  cluster.watch(trial.timing().quiet());
  for (const auto& backlog : backlogs) {
    for (int left = backlog.messages; left > 0; --left) {
      require_running(backlog, left);
      const auto message = one_running(node, backlog.type);
      node.open("", message);
      Trial::assume(cluster.await([&] { return node.find("", "leave", message) != nullptr; }));
    }
    trial.exercised("MQ-1");
  }
  trial.require(
      std::ranges::all_of(
          node.events(), [](const Event& event) { return event.name != "virtual" || event.value == "true"; }),
      {{"MQ-1"}}, "the workers are virtual threads", "they are not");
}

Case generate_transactions() {
  Objects transactions{{{"commit", true}}, {{"commit", false}}};
  for (int left = draw::between(0, 3); left > 0; --left) {
    transactions.push_back({{"commit", draw::percent(50)}, {"throws", draw::percent(40)}});
  }
  return {{"transactions", array_of(std::move(transactions))}};
}

void run_transactions(const Case& input, Trial& trial) {
  Cluster cluster(trial);
  QueueApp app{cluster, {{"t", 1}}};
  std::map<std::string, bool> commits;
  for (const auto& each : list_at(input, "transactions")) {
    const auto id = fmt::format("r{}", commits.size() + 1);
    Objects body{app.add("t", "of-" + id), wait_at("open")};
    if (flag_at(each.as_object(), "throws")) {
      body.push_back(throw_error());
    }
    commits[id] = flag_at(each.as_object(), "commit") && !flag_at(each.as_object(), "throws");
    app.routes.push_back(
        route(id, {pool::transaction(step("body", body), flag_at(each.as_object(), "commit"))}));
  }
  app.routes.push_back(route("mark", {app.add("t", "marker")}));
  auto& node = cluster.install(app.build());
  // Once a later message has run, a worker has had its chance at the others.
  const auto let_a_marker_pass = [&] {
    const int before = node.runs("marker");
    node.ask("mark");
    Trial::assume(cluster.await([&] { return node.runs("marker") > before; }));
    cluster.watch(trial.timing().quiet() / 2);
  };

  for (const auto& [id, committed] : commits) {
    node.get(id);
    Trial::assume(node.await(id, "waiting") != nullptr);
  }
  let_a_marker_pass();
  for (const auto& [id, committed] : commits) {
    trial.require(node.runs("of-" + id) == 0, {{"MQ-2"}}, id + "'s message waits for its transaction",
                  "it has run");
    node.open(id, "open");
    Trial::assume(node.await(id, "end") != nullptr);
  }
  let_a_marker_pass();
  for (const auto& transaction : commits) {
    const auto ran = [&] { return node.runs("of-" + transaction.first) > 0; };
    if (transaction.second) {
      trial.require(cluster.await(ran), {{"MQ-2"}}, transaction.first + " commits, and its message runs",
                    "it does not");
    } else {
      trial.require(!ran(), {{"MQ-2"}}, transaction.first + " rolls back, and its message never runs",
                    "it runs");
    }
    trial.exercised("MQ-2");
  }
}

void run_idle(const Case& input, Trial& trial) {
  const int size = count_at(input, "pool", 8) + 1;
  Cluster cluster(trial);
  QueueApp app{cluster, {{"t", size + count_at(input, "more_workers")}}};
  app.routes = {pool::holder_route()};
  auto& node = cluster.install(app.build(), size);
  cluster.watch(trial.timing().quiet());
  for (int nth = 1; nth < size; ++nth) {
    const auto id = fmt::format("u{}", nth);
    node.get(id, "holder");
    trial.require(node.await(id, "waiting") != nullptr, {{"MQ-6"}},
                  fmt::format("user {} gets one of the {} slots", nth, size), "it does not");
  }
  trial.exercised("MQ-6");
}

}  // namespace

Properties worker_properties() {
  const auto idle = []() {
    return Case{{"pool", draw::between(1, 4)}, {"more_workers", draw::between(1, 8)}};
  };
  return {{"queue-backlogs", {"MQ-1"}, 3, generate_backlogs, run_backlogs},
          {"queue-transactions", {"MQ-2"}, 3, generate_transactions, run_transactions},
          {"queue-idle", {"MQ-6"}, 2, idle, run_idle}};
}

}  // namespace eleventh::conformance::queue
