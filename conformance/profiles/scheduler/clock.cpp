// When batches start, and how many.

#include <fmt/format.h>

#include <array>

#include "conformance/profiles/properties.h"
#include "conformance/profiles/scheduler/app.h"

namespace eleventh::conformance::scheduler {
namespace {

void run_ticks(const Case& input, Trial& trial) {
  Cluster cluster(trial);
  SchedulerApp app{cluster, {step("tick", {action("read_virtual", {{"name", "virtual"}})})}};
  const auto blocked = app.add_long(count_at(input, "long"));
  auto& node = cluster.install(app.build());
  const Blame held_up{{"SCHED-1"}, {}, kHeldUp};
  for (const auto& id : blocked) {
    trial.require(cluster.await([&] { return node.runs(id) > 0; }), held_up, id + " starts, and blocks",
                  "it does not start");
  }
  trial.require(await_runs(cluster, "tick", 3), held_up, "tick goes on running", "it does not");
  const auto* kind = node.find("", "value", "virtual");
  trial.require(kind != nullptr && kind->value == "true", {{"SCHED-1"}}, "batches run on virtual threads",
                "they do not");
  require_one_thread(trial, cluster, node, "clock", "platform", "SCHED-1");
  trial.exercised("SCHED-1");
}

void run_limit(const Case& input, Trial& trial) {
  Cluster cluster(trial);
  SchedulerApp app{cluster, {}, count_at(input, "limit")};
  const auto batches = app.add_long(app.execute_threads + count_at(input, "spare"));
  auto& node = cluster.install(app.build());
  Trial::assume(cluster.await([&] { return node.running("long") > 0; }));
  const auto require_within_limit = [&] {
    cluster.watch(trial.timing().scaled(1000), [&] { return node.running("long") >= app.execute_threads; });
    cluster.watch(at_least(trial, 50));
    trial.require(node.peak("long") <= app.execute_threads, {{"SCHED-2"}},
                  fmt::format("at most {} of {} batches run at once", app.execute_threads, batches.size()),
                  fmt::format("{} do", node.peak("long")));
  };
  require_within_limit();
  const auto first = node.find("", "enter")->name;
  node.open("", first);
  trial.note(first + " ends");
  Trial::assume(cluster.await([&] { return node.find("", "leave", first) != nullptr; }));
  require_within_limit();
  trial.exercised("SCHED-2");
}

void run_unlimited(const Case& input, Trial& trial) {
  Cluster cluster(trial);
  SchedulerApp app{cluster, {}, 0};
  // Fewer than the pool has slots, as a subject may spend one on each.
  const auto batches = app.add_long(count_at(input, "long", 20));
  auto& node = cluster.install(app.build());
  for (const auto& id : batches) {
    const bool started = cluster.await([&] { return node.runs(id) > 0; });
    trial.require(started, {{"SCHED-2", "SCHED-1"}, {}, kHeldUp}, id + " starts, and blocks",
                  fmt::format("it waits, with {} running", node.running("long")));
  }
}

// Slots are counted by the suite's clock from before the first scheduler starts, so slowness only adds to
// them.
void run_slots(const Case& input, Trial& trial) {
  Cluster cluster(trial);
  SchedulerApp app{cluster, {step("tick")}};
  app.every = at_least(trial, 30 + count_at(input, "interval", 20));
  app.add_long(1);
  const std::array others{&trial.environment().launch(), &trial.environment().launch()};
  const auto started = Clock::now();
  cluster.install(app.build());
  for (auto* other : others) {
    cluster.add(*other, app.build());
  }
  // The longer that took, the more runs it takes to show a surplus.
  const auto head_start = std::min<std::int64_t>(since(started) / app.every, 20);
  Trial::assume(cluster.await([&] { return cluster.runs("long1") > 0; }));
  Trial::assume(await_runs(cluster, "tick", static_cast<int>(12 + head_start)));
  const auto slots = since(started) / app.every + 2;
  trial.require(cluster.runs("tick") <= slots, {{"SCHED-4"}}, "three processes run tick once for each slot",
                fmt::format("it runs {} times in at most {} slots", cluster.runs("tick"), slots));
  trial.require(cluster.runs("long1") == 1, {{"SCHED-4"}}, "long1 is not started again while it runs",
                fmt::format("it has started {} times", cluster.runs("long1")));
  trial.exercised("SCHED-4");
}

void run_failures(const Case& input, Trial& trial) {
  Cluster cluster(trial);
  const SchedulerApp app{cluster, {step("failing", {throw_error()})}, count_at(input, "limit", 4)};
  cluster.install(app.build());
  Trial::assume(await_runs(cluster, "failing", 1));
  trial.require(await_runs(cluster, "failing", app.execute_threads + 1), {{"SCHED-4"}, {}, "after a failure"},
                "a batch that throws runs again in later slots",
                fmt::format("it stops after {} runs", cluster.runs("failing")));
}

void run_stop(const Case& input, Trial& trial) {
  Trial::assume(trial.declares("shutdown"));
  Cluster cluster(trial);
  auto app = SchedulerApp{cluster, {step("tick")}}.build();
  app["shutdown"] = json::object{{"grace_ms", 0}, {"drain_ms", 1000}, {"parts", json::array()}};
  auto& node = cluster.launch(std::move(app));
  Trial::assume(await_runs(cluster, "tick", count_at(input, "ticks")));
  node.subject.call("stop");
  Trial::assume(cluster.await([&] { return node.count("stopped") > 0; }));
  const int before = node.runs("tick");
  cluster.watch(at_least(trial, 200));
  // One may have been on its way.
  trial.require(node.runs("tick") <= before + 1, {{"STOP-4"}, {}, "scheduler"},
                "the shutdown has stopped the scheduler", "batches go on starting");
}

}  // namespace

Properties clock_properties() {
  const auto ticks = []() { return Case{{"long", draw::between(1, 12)}}; };
  const auto limit = []() { return Case{{"limit", draw::between(1, 6)}, {"spare", draw::between(2, 4)}}; };
  const auto unlimited = []() { return Case{{"long", draw::between(17, 20)}}; };
  const auto slots = []() { return Case{{"interval", draw::between(1, 20)}}; };
  const auto stop = []() { return Case{{"ticks", draw::between(1, 3)}}; };
  return {{"scheduler-ticks", {"SCHED-1"}, 2, ticks, run_ticks},
          {"scheduler-limit", {"SCHED-2"}, 2, limit, run_limit},
          {"scheduler-unlimited", {"SCHED-2"}, 1, unlimited, run_unlimited},
          launching({"scheduler-slots", {"SCHED-4"}, 1, slots, run_slots}),
          launching({"scheduler-failures",
                     {"SCHED-4"},
                     1,
                     [] { return Case{{"limit", draw::between(1, 3)}}; },
                     run_failures}),
          launching({"scheduler-stop", {"STOP-4"}, 1, stop, run_stop})};
}

}  // namespace eleventh::conformance::scheduler
