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
  Objects claim(const json::object& arrival, json::object held) override {
    if (flag_at(arrival, "reenters")) {
      auto& actions = held["actions"].as_array();
      actions.insert(actions.begin(), around("lock", step("again")));
    }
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
  Objects claim(const json::object& /*arrival*/, json::object held) override {
    return {around("submit", std::move(held))};
  }
  Blame blame_idle_slot() override {
    const bool stopped = !gone_.empty() && holders().empty();
    return {left_with("throws") || stopped ? RuleIds{"CAP-3"} : RuleIds{}, "CAP-1"};
  }
  Blame blame_excess() override { return {{"CAP-1"}}; }
  Blame blame_refusal() override { return {{"CAP-2"}}; }

  void arrived(const User& user) override {
    if (scene_->await(user.id, "end") == nullptr) {
      trial_.require(false, {{"CAP-2"}}, "  submitting returns at once", "  it blocks " + user.id);
    }
  }

  void settled() override {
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
      scene_->get(id, "count");
      const auto* count = scene_->await(id, "value");
      Trial::assume(count != nullptr);
      scene_->forget(id);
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
  Objects claim(const json::object& /*arrival*/, json::object held) override {
    return {around("permit", std::move(held))};
  }
  Blame blame_idle_slot() override { return {{"CAP-4"}}; }
  Blame blame_excess() override { return {{"CAP-4"}}; }
  Blame blame_refusal() override { return {{"CAP-4"}}; }

  void probe(const std::string& request) override {
    scene_->get(request, "impatient");
    const auto* left = scene_->await(request, "leave", "impatient");
    const bool admitted = scene_->find(request, "enter", "admitted") != nullptr;
    trial_.require(left != nullptr && !admitted, {{"CAP-4"}}, request + " times out",
                   admitted ? "it is admitted" : "it goes on waiting");
  }
};

Case generate_lock(Random& random) {
  return generate_occupancy(random, 1,
                            [&](json::object& arrival) { arrival["reenters"] = random.percent(60); });
}

void run_lock(const Case& input, Trial& trial) {
  Lock(input, trial).play({});
  trial.exercised("THREAD-2");
}

Case generate_cap(Random& random) {
  return generate_occupancy(random, random.sized(1, 9), [](json::object&) {});
}

void run_manager(const Case& input, Trial& trial) {
  Manager(input, trial)
      .play({{"manager", count_at(input, "size")}},
            {route("count", {action("count_threads", {{"name", "threads"}})})});
}

void run_semaphore(const Case& input, Trial& trial) {
  Semaphore(input, trial)
      .play({{"semaphore", count_at(input, "size")}},
            {route("impatient", {around("permit", step("admitted"), {{"timeout_ms", 10}})})});
  trial.exercised("CAP-4");
}

}  // namespace

Properties cap_properties() {
  return {{"lock", {"THREAD-2"}, 6, generate_lock, run_lock},
          {"thread-manager", {"CAP-1", "CAP-2", "CAP-3"}, 6, generate_cap, run_manager},
          {"semaphore", {"CAP-4"}, 6, generate_cap, run_semaphore}};
}

}  // namespace eleventh::conformance::threads
