#include <fmt/format.h>

#include <set>
#include <utility>

#include "conformance/profiles/properties.h"
#include "conformance/profiles/shared/occupancy.h"
#include "conformance/profiles/shared/pool_site.h"

namespace eleventh::conformance::pool {
namespace {

class Exhaustion final : public Occupancy {
 public:
  Exhaustion(const Case& input, Trial& trial) : Occupancy(input, trial), site_(trial) {}

  void run() { play(site_.settings(size_), {route("borrower", {ask_pid()}), route("no-database")}); }

 private:
  Objects claim(const json::object& arrival, json::object held) override {
    if (flag_at(arrival, "cursor")) {
      return {around("cursor", std::move(held), {{"name", "pid"}, {"text", kLongQuery}})};
    }
    auto& actions = held["actions"].as_array();
    actions.insert(actions.begin(), ask_pid());
    return {transaction(std::move(held), /*commit=*/true)};
  }

  Blame blame_idle_slot() override {
    Blame blame{{}, {}, "lost"};
    for (const auto& [rule, suspect] : {std::pair("POOL-7", left_with("throws")),
                                        {"POOL-3", left_with("cursor")},
                                        {gone_.empty() ? "POOL-4" : "POOL-5", true},
                                        {"POOL-2", probed_ && !gone_.empty()}}) {
      if (suspect) {
        blame.suspects.emplace_back(rule);
      }
    }
    return blame;
  }

  Blame blame_excess() override {
    return {{backends().size() < holders().size() ? "POOL-3" : handed_over_ ? "POOL-5" : "POOL-1"}};
  }

  Blame blame_refusal() override { return {{"POOL-4"}}; }

  // The database's processes that serve the holders.
  std::set<std::string> backends() const {
    std::set<std::string> pids;
    for (const auto& user : holders()) {
      const auto* pid = scene_->find(user.id, "value", "pid");
      pids.insert(pid != nullptr ? pid->value : user.id);
    }
    return pids;
  }

  void settled() override {
    if (backends().size() < holders().size()) {
      trial_.require(false, {{"POOL-3"}}, "  each on a connection of its own", "  two have had the same");
    }
    int open = 0;
    if (!trial_.eventually([&] { return (open = site_.connections()) <= size_; })) {
      trial_.require(false, {{"POOL-1"}}, fmt::format("  at most {} connections", size_),
                     fmt::format("  the database has {}", open));
    }
    if (has_waiters()) {
      trial_.exercised("POOL-1");
      trial_.exercised("POOL-3");
    }
    if (handed_over_) {
      trial_.exercised("POOL-5");
    }
  }

  void probe(const std::string& request) override {
    const auto other = request + "-other";
    scene_->get(other, "no-database");
    trial_.require(scene_->await(other, "leave") != nullptr, {{"POOL-4"}},
                   "a route with no database is served", "it is not");
    probed_ = true;
    scene_->get(request, "borrower");
    scene_->await(request, "enter");
    scene_->watch(trial_.timing().quiet());
    if (const auto* pid = scene_->find(request, "value")) {
      trial_.require(false, {{backends().contains(pid->value) ? "POOL-3" : "POOL-1"}},
                     "a plain statement waits", "it is served");
    }
    trial_.require(scene_->find(request, "leave") == nullptr, {{"POOL-4"}}, "a plain statement waits",
                   "it gets an exception");
    trial_.exercised("POOL-4");
  }

  Site site_;
  bool probed_ = false;
};

Case generate_exhaustion(Random& random) {
  return generate_occupancy(random, random.sized(1, 10),
                            [&](json::object& arrival) { arrival["cursor"] = random.percent(40); });
}

// Outlasts the timeouts that pools are apt to have when none was asked for.
void run_long_wait(const Case& input, Trial& trial) {
  const int size = count_at(input, "size");
  Scene scene(trial, app_of({holder_route()}, Site(trial).settings(size)));
  Trial::assume(std::cmp_equal(fill(scene, trial, "u", size).size(), size));
  scene.get("waiter", "holder");
  Trial::assume(scene.await("waiter", "enter") != nullptr);
  const auto span = trial.timing().scaled(2200);
  scene.watch(span);
  Trial::assume(scene.find("waiter", "waiting") == nullptr);
  trial.require(scene.find("waiter", "leave", "holder") == nullptr, {{"POOL-4"}},
                fmt::format("user {} still waits after {} ms", size + 1, span.count()),
                "it gets an exception");
  trial.exercised("POOL-4");
}

void run_borrowing(const Case& input, Trial& trial) {
  const int size = count_at(input, "size");
  const int streams = size + count_at(input, "more");
  auto statement = ask_pid();
  if (flag_at(input, "fails")) {
    statement = around("try", step("failing", {sql("none", "SELECT 1 / 0")}));
  }
  Scene scene(trial, app_of({route("stream", {statement, wait_at("first"), statement, wait_at("second")})},
                            Site(trial).settings(size)));
  for (const std::string_view gate : {"first", "second"}) {
    for (int nth = 1; nth <= streams; ++nth) {
      const auto id = fmt::format("u{}", nth);
      if (gate == "first") {
        scene.get(id, "stream");
      } else {
        scene.open(id, "first");
      }
      const bool served = scene.await(id, "waiting", gate) != nullptr;
      trial.require(served, {{"POOL-2"}, {}, "lost"},
                    fmt::format("{} runs its {} statement and stays", id, gate), "it gets no connection");
    }
  }
  trial.exercised("POOL-2");
}

}  // namespace

Properties exhaustion_properties() {
  const auto borrowing = [](Random& random) {
    return Case{{"size", random.sized(1, 5)}, {"more", random.between(1, 4)}, {"fails", random.percent(40)}};
  };
  const auto long_wait = [](Random& random) { return Case{{"size", random.between(1, 3)}}; };
  return {{"borrowing", {"POOL-2"}, 10, borrowing, run_borrowing},
          {"exhaustion",
           {"POOL-1", "POOL-3", "POOL-4", "POOL-5"},
           7,
           generate_exhaustion,
           [](const Case& input, Trial& trial) { Exhaustion(input, trial).run(); }},
          {"long-wait", {"POOL-4"}, 1, long_wait, run_long_wait}};
}

}  // namespace eleventh::conformance::pool
