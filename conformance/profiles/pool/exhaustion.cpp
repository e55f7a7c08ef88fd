#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "conformance/profiles/properties.h"
#include "conformance/profiles/shared/occupancy.h"
#include "conformance/profiles/shared/pool_fixture.h"

namespace eleventh::conformance::pool {
namespace {

class Exhaustion final : public Occupancy {
 public:
  Exhaustion(const Case& input, Trial& trial) : Occupancy(input, trial), fixture_(trial) {}

  void run() {
    fixture_.create_table();
    play(fixture_.settings(size_), {route("borrower", {ask_pid()}), route("no-database")});
  }

 private:
  Objects claim(const json::object& arrival, int group, json::object held) override {
    Objects actions;
    if (flag_at(arrival, "borrows_first")) {
      actions.push_back(sql("none", "SELECT 1"));
      if (flag_at(arrival, "leaks")) actions.push_back(transaction(step("earlier"), /*commit=*/true));
    }
    const bool cursor = flag_at(arrival, "cursor");
    if (!cursor) {
      Objects start{ask_pid(), fixture_.insert(group)};
      if (flag_at(arrival, "commit_fails")) start.push_back(fixture_.fail_the_commit());
      if (flag_at(arrival, "statement_fails"))
        start.push_back(around("try", step("failing", {sql("none", "SELECT 1 / 0")})));
      auto& body = held["actions"].as_array();
      body.insert(body.begin(), start.begin(), start.end());
    }
    if (flag_at(arrival, "leaks")) {
      actions.push_back(cursor ? action("leak_cursor", {{"text", kLongQuery}}) : action("leak_transaction"));
      actions.push_back(around("try", std::move(held)));
      if (flag_at(arrival, "throws")) actions.push_back(throw_error());
      return actions;
    }
    const bool commits = !flag_at(arrival, "rolls_back");
    auto holding = cursor ? around("cursor", std::move(held), {{"name", "pid"}, {"text", kLongQuery}})
                          : transaction(std::move(held), commits);
    if (flag_at(arrival, "nested"))
      holding = transaction(step("outer", {std::move(holding)}), /*commit=*/true);
    actions.push_back(std::move(holding));
    return actions;
  }

  static bool commits(const json::object& arrival) {
    return std::ranges::none_of(
        std::array{"cursor", "leaks", "throws", "rolls_back", "commit_fails", "statement_fails"},
        [&](const char* flag) { return flag_at(arrival, flag); });
  }

  void play_own_move(const json::object& move) override {
    const auto holding = holders();
    if (move.contains("kill_holder") && !holding.empty()) {
      const auto& user = holding[(count_at(move, "kill_holder") - 1) % holding.size()];
      if (const auto* pid = deployment_->find(user.id, "value", "pid")) {
        trial_.note("the database ends the connection of " + user.id);
        end_connections("pid = " + std::to_string(std::stoi(pid->value)));
        killed_.insert(user.id);
      }
      release({user});
    } else if (move.contains("kill_idle") && !has_waiters()) {
      for (const auto& user : gone_) Trial::assume(deployment_->await(user.id, "end") != nullptr);
      trial_.note("the database ends the idle connections");
      end_connections("state = 'idle'");
    }
  }

  void end_connections(const std::string& condition) {
    fixture_.database.terminate(fixture_.name, condition);
    deployment_->watch(
        trial_.timing().quiet());  // A backend leaves the database's list before it closes its socket.
    database_failed_ = true;
  }

  // Each arrival's rows carry its group's number.
  void emptied() override {
    for (const auto& first : gone_) {
      if (first.id != fmt::format("u{}", first.group)) continue;
      int certain = 0;
      int possible = 0;
      for (const auto& user : gone_) {
        if (user.group != first.group || !commits(*user.arrival) || killed_.contains(user.id)) continue;
        ++possible;
        certain += user.departed ? 0 : 1;
      }
      const int stored = fixture_.count(first.group);
      if (stored >= certain && stored <= possible) continue;
      trial_.require(false,
                     {suspects({{"POOL-7", left_with("leaks")},
                                {"TX-3", left_with("nested")},
                                {"TX-2", left_with("statement_fails")},
                                {"POOL-8", database_failed_}}),
                      "TX-1"},
                     fmt::format("{} of those who came with {} have committed", certain, first.id),
                     fmt::format("{} have", stored));
    }
  }

  static RuleIds suspects(std::initializer_list<std::pair<std::string_view, bool>> circumstances) {
    RuleIds rules;
    for (const auto& [rule, met] : circumstances) {
      if (met) rules.push_back(rule);
    }
    return rules;
  }

  Blame blame_idle_slot() override {
    const auto arrived_with = [&](std::string_view flag) {
      return left_with(flag) ||
             std::ranges::any_of(present_, [&](const User& user) { return flag_at(*user.arrival, flag); });
    };
    return {suspects({{"POOL-7", left_with("throws") || left_with("leaks")},
                      {"POOL-8", database_failed_},
                      {"TX-3", arrived_with("nested")},
                      {"POOL-3", left_with("cursor")},
                      {gone_.empty() ? "POOL-4" : "POOL-5", true},
                      {"POOL-2", (probed_ && !gone_.empty()) || arrived_with("borrows_first")}}),
            {},
            "lost"};
  }

  Blame blame_excess() override {
    return {{backends().size() < holders().size() ? "POOL-3" : handed_over_ ? "POOL-5" : "POOL-1"}};
  }

  Blame blame_refusal() override {
    const bool misused = left_with("commit_fails") || left_with("statement_fails") || left_with("leaks");
    return {suspects({{"POOL-8", database_failed_ || misused}}), "POOL-4"};
  }

  // The database's processes that serve the holders.
  std::set<std::string> backends() const {
    std::set<std::string> pids;
    for (const auto& user : holders()) {
      const auto* pid = deployment_->find(user.id, "value", "pid");
      pids.insert(pid != nullptr ? pid->value : user.id);
    }
    return pids;
  }

  void settled() override {
    if (backends().size() < holders().size()) {
      trial_.require(false, {{"POOL-3"}}, "  each on a connection of its own", "  two have had the same");
    }
    int open = 0;
    if (!trial_.eventually([&] { return (open = fixture_.connections()) <= size_; })) {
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
    deployment_->get(other, "no-database");
    trial_.require(deployment_->await(other, "leave") != nullptr, {{"POOL-4"}},
                   "a route with no database is served", "it is not");
    probed_ = true;
    deployment_->get(request, "borrower");
    deployment_->await(request, "enter");
    deployment_->watch(trial_.timing().quiet());
    if (const auto* pid = deployment_->find(request, "value")) {
      trial_.require(false, {{backends().contains(pid->value) ? "POOL-3" : "POOL-1"}},
                     "a plain statement waits", "it is served");
    }
    trial_.require(deployment_->find(request, "leave") == nullptr, {{"POOL-4"}}, "a plain statement waits",
                   "it gets an exception");
    trial_.exercised("POOL-4");
  }

  PoolFixture fixture_;
  std::set<std::string> killed_;
  bool database_failed_ = false;
  bool probed_ = false;
};

CaseGenerator exhaustion_generator() {
  const auto vary = [](json::object& arrival) {
    for (const auto* flag :
         {"cursor", "leaks", "nested", "rolls_back", "commit_fails", "statement_fails", "borrows_first"}) {
      if (draw::percent(22)) arrival[flag] = true;
    }
  };
  const auto kill_holder = [](const ModelState& state) {
    return json::object{{"kill_holder", draw::between(1, state.size)}};
  };
  const auto kill_idle = [](const ModelState&) { return json::object{{"kill_idle", 1}}; };
  return generator_of(OccupancyModel{
      .draw_settings =
          [] { return Case{{"size", draw::percent(10) ? draw::between(4, 10) : draw::between(1, 3)}}; },
      .vary = vary,
      .places = {"route", "route", "before", "after", "error"},
      .more_kinds = {{"kill_holder", 2, someone_is_present, kill_holder, one_leaves},
                     {"kill_idle", 1, [](const ModelState& state) { return state.present < state.size; },
                      kill_idle, changes_nothing}}});
}

// Outlasts the timeouts that pools are apt to have when none was asked for.
void run_long_wait(const Case& input, Trial& trial) {
  const int size = count_at(input, "size");
  Deployment deployment(trial, app_of({holder_route()}, PoolFixture(trial).settings(size)));
  Trial::assume(std::cmp_equal(fill(deployment, trial, "u", size).size(), size));
  deployment.get("waiter", "holder");
  Trial::assume(deployment.await("waiter", "enter") != nullptr);
  const auto span = trial.timing().scaled(2200);
  deployment.watch(span);
  Trial::assume(deployment.find("waiter", "waiting") == nullptr);
  trial.require(deployment.find("waiter", "leave", "holder") == nullptr, {{"POOL-4"}},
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
  Objects actions{statement, wait_at("first"), statement, wait_at("second")};
  if (flag_at(input, "after_transaction"))
    actions.insert(actions.begin(), transaction(step("earlier", {ask_pid()}), !flag_at(input, "rolls_back")));
  if (flag_at(input, "event_stream") && trial.declares("sse"))
    actions = {around("stream", step("events", std::move(actions)))};
  Deployment deployment(trial,
                        app_of({route("stream", std::move(actions))}, PoolFixture(trial).settings(size)));
  for (const std::string_view gate : {"first", "second"}) {
    for (int nth = 1; nth <= streams; ++nth) {
      const auto id = fmt::format("u{}", nth);
      if (gate == "first") {
        deployment.get(id, "stream");
      } else {
        deployment.open(id, "first");
      }
      const bool served = deployment.await(id, "waiting", gate) != nullptr;
      trial.require(served, {{"POOL-2"}, {}, "lost"},
                    fmt::format("{} runs its {} statement and stays", id, gate), "it gets no connection");
    }
  }
  trial.exercised("POOL-2");
}

}  // namespace

Properties exhaustion_properties() {
  const auto borrowing = []() {
    return Case{{"size", draw::sized(1, 5)},       {"more", draw::between(1, 4)},
                {"fails", draw::percent(40)},      {"after_transaction", draw::percent(50)},
                {"rolls_back", draw::percent(50)}, {"event_stream", draw::percent(50)}};
  };
  const auto long_wait = []() { return Case{{"size", draw::between(1, 3)}}; };
  return {{"borrowing", {"POOL-2"}, 16, borrowing, run_borrowing},
          {"exhaustion",
           {"POOL-1", "POOL-3", "POOL-4", "POOL-5"},
           16,
           exhaustion_generator(),
           [](const Case& input, Trial& trial) { Exhaustion(input, trial).run(); }},
          {"long-wait", {"POOL-4"}, 1, long_wait, run_long_wait}};
}

}  // namespace eleventh::conformance::pool
