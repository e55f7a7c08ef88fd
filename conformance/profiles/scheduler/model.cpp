// The stateful model of a scheduler in use. After each command, batches go on starting wherever there is
// room, those that are blocked have a heartbeat, and none has run beyond the limit, twice at once or twice in
// a slot.
//
// A case is {"limit": N, "batches": [{"waits": BOOL, "throws": BOOL}...], "crashes": BOOL, "commands":
// [COMMAND...]}. A command is one of:
//   {"release": NTH_AT_A_GATE}   it ends, and its later runs are short
//   {"join": 1}                  one more process starts
//   {"kill": NTH_THAT_JOINED}    this and the next only with "crashes", which lets heartbeats go stale
//   {"outage": 1}                the database fails for a moment

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "conformance/engine/commands.h"
#include "conformance/profiles/properties.h"
#include "conformance/profiles/scheduler/app.h"

namespace eleventh::conformance::scheduler {
namespace {

struct Batch {
  std::string id;
  bool gated;
  bool throws;
};

class Model {
 public:
  Model(const Case& input, Trial& trial) : input_(input), trial_(trial), crashes_(flag_at(input, "crashes")) {
    app_.execute_threads = std::clamp(number_at(input, "limit"), 0, 8);
    app_.every = at_least(trial, 30);
    if (crashes_) app_.stale = at_least(trial, 600);
    for (const auto& each : list_at(input, "batches")) {
      const auto& batch = batches_.emplace_back(Batch{fmt::format("batch{}", batches_.size() + 1),
                                                      flag_at(each.as_object(), "waits"),
                                                      flag_at(each.as_object(), "throws")});
      Objects actions;
      if (batch.gated) actions.push_back(wait_at(batch.id));
      if (batch.throws) actions.push_back(throw_error());
      app_.batches.push_back(step(batch.id, std::move(actions)));
    }
  }

  void run() {
    cluster_.install(app_.build());
    settle();
    for (const auto& command : list_at(input_, "commands")) {
      if (play(command.as_object())) settle();
    }
    // Everything comes back: with nothing blocked, batches start again.
    for (auto& batch : batches_) {
      if (batch.gated) release(batch);
    }
    settle();
  }

 private:
  // False if the command does not apply.
  bool play(const json::object& command) {
    std::vector<Batch*> at_gates;
    for (auto& batch : batches_) {
      if (blocked_runs(batch) > 0) at_gates.push_back(&batch);
    }
    const auto& nodes = cluster_.awake();
    if (command.contains("release") && !at_gates.empty()) {
      release(*nth_of(at_gates, command, "release"));
    } else if (command.contains("join") && nodes.size() < Cluster::kMostProcesses) {
      trial_.note("a process joins");
      auto& node = cluster_.launch(app_.build());
      for (const auto& batch : batches_) {
        if (!batch.gated) node.open("", batch.id);
      }
    } else if (command.contains("kill") && crashes_ && nodes.size() > 1) {
      trial_.note("a process is killed");
      const std::vector joined(nodes.begin() + 1, nodes.end());
      cluster_.kill(*nth_of(joined, command, "kill"));
      ++kills_;
    } else if (command.contains("outage") && crashes_) {
      trial_.note("the database fails for a moment");
      cluster_.break_database(at_least(trial_, 80));
      ++outages_;
    } else {
      return false;
    }
    return true;
  }

  void release(Batch& batch) {
    trial_.note(batch.id + " passes its gate");
    batch.gated = false;
    for (auto* node : cluster_.awake()) node->open("", batch.id);
  }

  static int blocked_runs(const Batch& batch, const Node& node) {
    return batch.gated ? node.count("waiting", batch.id) : 0;
  }

  int blocked_runs(const Batch& batch) const {
    int runs = 0;
    for (const auto* node : cluster_.awake()) runs += blocked_runs(batch, *node);
    return runs;
  }

  // The fewest threads that any process has to spare.
  std::ptrdiff_t room() const {
    if (app_.execute_threads == 0) return std::ssize(batches_);
    int most = 0;
    for (const auto* node : cluster_.awake()) {
      int blocked = 0;
      for (const auto& batch : batches_) blocked += blocked_runs(batch, *node);
      most = std::max(most, blocked);
    }
    return app_.execute_threads - most;
  }

  // Open: a batch that finds no free thread may miss its slot. So unless there is room for all, any one will
  // do.
  const Batch* overdue(const std::map<std::string, int>& runs_before) const {
    std::vector<const Batch*> idle;
    std::ptrdiff_t unblocked = 0;
    for (const auto& batch : batches_) {
      if (blocked_runs(batch) > 0) continue;
      ++unblocked;
      if (batch.gated || cluster_.runs(batch.id) < runs_before.at(batch.id) + 2) idle.push_back(&batch);
    }
    const bool excused = room() <= 0 || (room() < unblocked && std::ssize(idle) < unblocked);
    return idle.empty() || excused ? nullptr : idle.front();
  }

  Blame blame(std::string_view rule, std::string_view symptom = {}) const {
    return {outages_ > 0 ? RuleIds{"SCHED-5"} : RuleIds{}, rule, symptom};
  }

  void settle() {
    cluster_.watch(Duration::zero());
    std::map<std::string, int> runs_before;
    for (const auto& batch : batches_) runs_before[batch.id] = cluster_.runs(batch.id);
    const Batch* late = nullptr;
    cluster_.await([&] { return (late = overdue(runs_before)) == nullptr; },
                   crashes_ ? app_.stale * 2 : Duration::zero());
    require_no_excess();
    if (late != nullptr) {
      auto held_up = blame("SCHED-1", kHeldUp);
      if (kills_ > 0 || std::ranges::any_of(batches_, &Batch::throws))
        held_up.suspects.emplace_back("SCHED-4");
      if (app_.execute_threads != 1) held_up.suspects.emplace_back("SCHED-2");
      trial_.require(false, held_up, late->id + " starts, as there is room", "it does not");
    }
    for (const auto& batch : batches_) {
      if (blocked_runs(batch) == 0) continue;
      trial_.require(beats(cluster_, *cluster_.awake().front(), batch.id, 1), blame("SCHED-3"),
                     batch.id + "'s heartbeat moves on", "it stands still");
    }
  }

  void require_no_excess() {
    for (const auto* node : cluster_.awake()) {
      if (const int peak = node->peak("batch"); app_.execute_threads > 0 && peak > app_.execute_threads)
        trial_.require(false, {{"SCHED-2"}}, fmt::format("at most {} run at once", app_.execute_threads),
                       fmt::format("{} do", peak));
    }
    // Slots are counted from before the first scheduler starts, so slowness only adds to them.
    const auto slots = since(started_) / app_.every + 2 + kills_ + outages_;
    for (const auto& batch : batches_) {
      if (const int runs = cluster_.runs(batch.id); runs > slots)
        trial_.require(false, {{"SCHED-4"}}, batch.id + " runs once for each slot",
                       fmt::format("it runs {} times in {}", runs, slots));
      // Where heartbeats can go stale, a busy machine can make them.
      if (!crashes_ && blocked_runs(batch) > 1)
        trial_.require(false, {{"SCHED-4"}}, batch.id + " is not started again while it runs", "it is");
    }
  }

  const Case& input_;
  Trial& trial_;
  const bool crashes_;
  const Clock::time_point started_ = Clock::now();
  Cluster cluster_{trial_};
  SchedulerApp app_{cluster_};
  std::vector<Batch> batches_;
  int kills_ = 0;
  int outages_ = 0;
};

CaseGenerator generator(bool several_processes) {
  const auto settings = [] {
    Objects batches(draw::between(2, 6));
    for (auto& batch : batches) batch = {{"waits", draw::percent(55)}, {"throws", draw::percent(30)}};
    return Case{{"limit", draw::pick({0, 1, 2, 3, 8})},
                {"batches", array_of(std::move(batches))},
                {"crashes", draw::percent(50)}};
  };
  const auto release = [](const ModelState&) { return json::object{{"release", draw::between(1, 6)}}; };
  const auto crashes = [](const ModelState& state) { return flag_at(*state.settings, "crashes"); };
  std::vector<CommandKind> kinds{{"release", 5, always, release, changes_nothing},
                                 {"outage", 2, crashes, plain("outage"), changes_nothing}};
  if (several_processes) std::ranges::copy(process_command_kinds(), std::back_inserter(kinds));
  constexpr int kMostCommands = 7;
  return generator_of({settings, "commands", kMostCommands, std::move(kinds)});
}

void run(const Case& input, Trial& trial) { Model(input, trial).run(); }

}  // namespace

Properties model_properties() {
  return {{"scheduler-workload",
           {"SCHED-1", "SCHED-2", "SCHED-3", "SCHED-5"},
           8,
           generator(/*several_processes=*/false),
           run},
          launching({"scheduler-cluster", {"SCHED-4"}, 6, generator(/*several_processes=*/true), run})};
}

}  // namespace eleventh::conformance::scheduler
