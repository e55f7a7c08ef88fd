#include <fmt/format.h>

#include <utility>

#include "conformance/profiles/properties.h"
#include "conformance/profiles/shared/occupancy.h"

namespace eleventh::conformance::threads {
namespace {

class Lock final : public Occupancy {
 public:
  using Occupancy::Occupancy;

 private:
  // A re-entrant user takes the lock a second time and gives that back before it waits.
  Objects claim(const json::object& arrival, int /*group*/, json::object held) override {
    if (flag_at(arrival, "reenters")) {
      auto& actions = held["actions"].as_array();
      const bool throws = flag_at(arrival, "inner_throws");
      const auto again = around("lock", step("again", throws ? Objects{throw_error()} : Objects{}));
      actions.insert(actions.begin(), around("try", step("inner", {again})));
    }
    if (flag_at(arrival, "nested")) held = step("outer", {around("lock", std::move(held))});
    return {around("lock", std::move(held))};
  }
  Blame blame_idle_slot() override { return {{"THREAD-2"}}; }
  Blame blame_excess() override { return {{"THREAD-2"}}; }
  Blame blame_refusal() override { return {{"THREAD-2"}}; }
};

class Manager final : public Occupancy {
 public:
  using Occupancy::Occupancy;

 private:
  Objects claim(const json::object& arrival, int /*group*/, json::object held) override {
    if (flag_at(arrival, "nested")) held = step("outer", {around("submit", std::move(held))});
    return {around("submit", std::move(held))};
  }
  Blame blame_idle_slot() override {
    const bool stopped = !gone_.empty() && holders().empty();
    return {left_with("throws") || stopped ? RuleIds{"CAP-3"} : RuleIds{}, "CAP-1"};
  }
  Blame blame_excess() override { return {{"CAP-1"}}; }
  Blame blame_refusal() override { return {{"CAP-2"}}; }

  void arrived(const User& user) override {
    if (deployment_->await(user.id, "end") == nullptr) {
      trial_.require(false, {{"CAP-2"}}, "  submitting returns at once", "  it blocks " + user.id);
    }
  }

  void settled() override {
    for (const auto& user : holders()) {
      if (!flag_at(*user.arrival, "nested")) continue;
      const bool returned =
          deployment_->await([&] { return deployment_->find(user.id, "leave", "outer") != nullptr; });
      trial_.require(returned, {{"CAP-2"}}, "  a task's own submitting returns at once", "  it blocks");
    }
    if (has_waiters()) {
      trial_.exercised("CAP-1");
    }
    if (left_with("throws") && !present_.empty()) {
      trial_.exercised("CAP-3");
    }
  }

  void probe(const std::string& request) override {
    int tries = 0;
    std::string threads;
    const bool exist = trial_.eventually([&] {
      const auto id = fmt::format("{}.{}", request, ++tries);
      deployment_->get(id, "count");
      const auto* count = deployment_->await(id, "value");
      Trial::assume(count != nullptr);
      deployment_->forget(id);
      threads = count->value;
      return threads == std::to_string(present_.size());
    });
    trial_.require(exist, {{"CAP-2"}}, fmt::format("  {} threads exist", present_.size()),
                   "  " + threads + " do");
    trial_.exercised("CAP-2");
  }
};

class Semaphore final : public Occupancy {
 public:
  using Occupancy::Occupancy;

 private:
  Objects claim(const json::object& arrival, int /*group*/, json::object held) override {
    constexpr int kLongerThanAnyCase = 600'000;
    return {around(
        "permit", std::move(held),
        flag_at(arrival, "timed") ? json::object{{"timeout_ms", kLongerThanAnyCase}} : json::object())};
  }
  Blame blame_idle_slot() override { return {{"CAP-4"}}; }
  Blame blame_excess() override { return {{"CAP-4"}}; }
  Blame blame_refusal() override { return {{"CAP-4"}}; }

  void probe(const std::string& request) override {
    deployment_->get(request, "impatient");
    const auto* left = deployment_->await(request, "leave", "impatient");
    const bool admitted = deployment_->find(request, "enter", "admitted") != nullptr;
    trial_.require(left != nullptr && !admitted, {{"CAP-4"}}, request + " times out",
                   admitted ? "it is admitted" : "it goes on waiting");
  }

  // While the holders leave, others keep asking with the shortest of timeouts.
  void play_own_move(const json::object& move) override {
    if (!move.contains("race")) return;
    std::vector<std::string> racers;
    for (int nth = 0; nth < kRacers; ++nth) {
      deployment_->get(racers.emplace_back(fmt::format("racer{}", ++racers_)), "racer");
    }
    trial_.note("users time out again and again");
    for (const auto& user : holders()) release({user});
    for (const auto& id : racers) {
      trial_.require(deployment_->await(id, "end") != nullptr, {{"CAP-4"}}, "  " + id + " ends",
                     "  it hangs");
    }
  }

  static constexpr int kRacers = 6;
  int racers_ = 0;
};

const std::vector<std::string_view> kPlaces{"route", "route", "before", "after", "error", "close", "task"};

Case draw_size() { return {{"size", draw::percent(15) ? draw::between(4, 9) : draw::between(1, 3)}}; }

CaseGenerator lock_generator() {
  const auto vary = [](json::object& arrival) {
    for (const auto* flag : {"reenters", "inner_throws", "nested"}) arrival[flag] = draw::percent(50);
  };
  return generator_of(OccupancyModel{[] { return Case{{"size", 1}}; }, vary, kPlaces});
}

CaseGenerator manager_generator() {
  const auto vary = [](json::object& arrival) { arrival["nested"] = draw::percent(30); };
  return generator_of(OccupancyModel{draw_size, vary, kPlaces, /*clients_depart=*/false});
}

CaseGenerator semaphore_generator() {
  const auto vary = [](json::object& arrival) { arrival["timed"] = draw::percent(40); };
  const CommandKind race{"race", 2, someone_is_present,
                         [](const ModelState&) { return json::object{{"race", 1}}; },
                         [](ModelState& state, const json::object&) {
                           state.present = std::max(0, state.present - state.size);
                         }};
  return generator_of(OccupancyModel{draw_size, vary, kPlaces, /*clients_depart=*/true, {race}});
}

void run_lock(const Case& input, Trial& trial) {
  Lock(input, trial).play({});
  trial.exercised("THREAD-2");
}

void run_manager(const Case& input, Trial& trial) {
  Manager(input, trial)
      .play({{"manager", count_at(input, "size")}},
            {route("count", {action("count_threads", {{"name", "threads"}})})});
}

void run_semaphore(const Case& input, Trial& trial) {
  constexpr int kRounds = 15;
  Semaphore(input, trial)
      .play({{"semaphore", count_at(input, "size")}},
            {route("impatient", {around("permit", step("admitted"), {{"timeout_ms", 10}})}),
             route("racer", Objects(kRounds, around("try", step("round", {around("permit", step("admitted"),
                                                                                 {{"timeout_ms", 1}})}))))});
  trial.exercised("CAP-4");
}

}  // namespace

Properties cap_properties() {
  return {{"lock", {"THREAD-2"}, 8, lock_generator(), run_lock},
          {"thread-manager", {"CAP-1", "CAP-2", "CAP-3"}, 10, manager_generator(), run_manager},
          {"semaphore", {"CAP-4"}, 10, semaphore_generator(), run_semaphore}};
}

}  // namespace eleventh::conformance::threads
