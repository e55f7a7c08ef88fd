// Processes that share a queue: racing for its messages, dying, and coming back late.

#include <fmt/format.h>

#include <algorithm>

#include "conformance/profiles/properties.h"
#include "conformance/profiles/queue/app.h"

namespace eleventh::conformance::queue {
namespace {

// Adds messages that wait at the gate "go", and the route "fill" that enqueues them. Returns their ids.
std::vector<std::string> add_backlog(QueueApp& app, int count) {
  std::vector<std::string> messages;
  Objects enqueues;
  for (int nth = 1; nth <= count; ++nth) {
    enqueues.push_back(app.add("t", messages.emplace_back(fmt::format("m{}", nth)), {wait_at("go")}));
  }
  app.routes = {route("fill", std::move(enqueues))};
  return messages;
}

void run_race(const Case& input, Trial& trial) {
  Cluster cluster(trial);
  QueueApp app{cluster, {{"t", count_at(input, "threads", 4)}}};
  const auto messages = add_backlog(app, count_at(input, "messages"));
  auto& first = cluster.install(app.build());
  auto& second = cluster.launch(app.build());
  first.ask("fill");
  // Both start on the backlog at the same moment, unless one has claimed it all.
  cluster.watch(trial.timing().scaled(1000),
                [&] { return first.running("m") > 0 && second.running("m") > 0; });
  first.open("", "go");
  second.open("", "go");
  for (const auto& message : messages) {
    Trial::assume(cluster.await([&] { return cluster.runs(message) > 0; }));
  }
  cluster.watch(trial.timing().quiet());
  const auto twice = std::ranges::find_if(messages, [&](const auto& id) { return cluster.runs(id) > 1; });
  trial.require(twice == messages.end(), {{"MQ-3"}}, "two processes run each message once",
                twice == messages.end() ? "" : fmt::format("{} runs {} times", *twice, cluster.runs(*twice)));
}

void run_death(const Case& input, Trial& trial) {
  Cluster cluster(trial);
  const int threads = count_at(input, "threads", 4);
  QueueApp app{cluster, {{"t", threads}}};
  app.stale = trial.timing().scaled(200);
  const auto messages = add_backlog(app, threads + count_at(input, "waiting"));
  auto& doomed = cluster.launch(app.build());
  doomed.ask("fill");
  Trial::assume(cluster.await([&] { return doomed.running("m") > 0; }));
  cluster.kill(doomed);
  trial.note("a process is killed in mid-job, and another starts");
  auto& heir = cluster.install(app.build());
  heir.open("", "go");
  for (const auto& message : messages) {
    trial.require(cluster.await([&] { return heir.runs(message) > 0; }, app.stale * 2), {{"MQ-3"}},
                  message + " runs there", "it does not");
  }
  trial.exercised("MQ-3");
}

// A suspended process has a message of each type. Another settles both, one as dead and one as done, and then
// the first comes back with the opposite outcomes.
void run_late(const Case& input, Trial& trial) {
  Cluster cluster(trial);
  QueueApp app{cluster, {{"a", 1}, {"b", 1}}, count_at(input, "retries", 3)};
  app.stale = trial.timing().scaled(200);
  auto late_app = app;
  late_app.routes = {route("fill", {late_app.add("a", "fails", {wait_at("go")}),
                                    late_app.add("b", "succeeds", {wait_at("go"), throw_error()})})};
  app.add("a", "fails", {throw_error()});
  app.add("b", "succeeds");
  app.routes = {route("mark", {app.add("b", "marker")})};

  auto& late = cluster.launch(late_app.build());
  late.ask("fill");
  Trial::assume(cluster.await([&] { return late.runs("fails") > 0 && late.runs("succeeds") > 0; }));
  cluster.suspend(late);
  trial.note("a process is suspended in mid-job, and another takes its messages over");
  auto& heir = cluster.install(app.build());
  const auto taken_over = [&] { return heir.runs("fails") > 0 && heir.runs("succeeds") > 0; };
  if (!cluster.watch(app.stale * 5, taken_over)) {
    cluster.end_connections();  // A claim may be a lock that lasts as long as its session.
  }
  Trial::assume(cluster.await([&] { return taken_over() && heir.ask("dead-a") == "1"; }, app.stale * 2));
  heir.ask("mark");
  Trial::assume(cluster.await([&] { return heir.runs("marker") > 0; }));
  Trial::assume(heir.ask("dead-b") == "0");
  const auto runs = [&] { return cluster.runs("fails") + cluster.runs("succeeds"); };
  const int runs_before = runs();

  cluster.resume(late);
  late.open("", "go");
  Trial::assume(cluster.await([&] { return late.running("fails") + late.running("succeeds") == 0; }));
  trial.note("the first comes back: `fails` succeeds there, and `succeeds` fails");
  cluster.watch(at_least(trial, 200));
  trial.require(heir.ask("dead-a") == "1", {{"MQ-5"}}, "`fails` stays dead",
                "it is no longer among the dead");
  trial.require(heir.ask("dead-b") == "0", {{"MQ-5"}}, "`succeeds` stays done", "it is dead");
  trial.require(runs() == runs_before, {{"MQ-5"}}, "neither runs again", "one does");
  trial.exercised("MQ-5");
}

}  // namespace

Properties claim_properties() {
  const auto race = []() {
    return Case{{"threads", draw::between(1, 4)}, {"messages", draw::between(40, 64)}};
  };
  const auto death = []() {
    return Case{{"threads", draw::between(1, 4)}, {"waiting", draw::between(1, 3)}};
  };
  const auto late = []() { return Case{{"retries", draw::between(1, 3)}}; };
  return {launching({"queue-race", {"MQ-3"}, 2, race, run_race}),
          launching({"queue-death", {"MQ-3"}, 1, death, run_death}),
          launching({"queue-late", {"MQ-5"}, 1, late, run_late})};
}

}  // namespace eleventh::conformance::queue
