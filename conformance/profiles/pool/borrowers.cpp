// What one user of a pool may cost, or leave to, the next.

#include <fmt/format.h>

#include <array>
#include <utility>

#include "conformance/profiles/properties.h"
#include "conformance/profiles/shared/pool_fixture.h"

namespace eleventh::conformance::pool {
namespace {

struct SessionState {
  std::string_view what;
  std::string_view make;
  std::string_view count;
};

constexpr std::array kStates{
    SessionState{"setting", "SELECT set_config('eleventh.mark', 'left', false) FROM generate_series(1, 1)",
                 "SELECT count(*) WHERE current_setting('eleventh.mark', true) = 'left'"},
    SessionState{"lock", "DO $$ BEGIN PERFORM pg_advisory_lock(11, pg_backend_pid()); END $$",
                 "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"},
    SessionState{"temporary table", "DO $$ BEGIN CREATE TEMPORARY TABLE eleventh_mark (); END $$",
                 "SELECT count(to_regclass('pg_temp.eleventh_mark'))"}};

void run_session_state(const Case& input, Trial& trial) {
  const auto& state = kStates.at(count_at(input, "state", kStates.size()) - 1);
  auto leave_state = sql("none", state.make);
  if (flag_at(input, "transaction"))
    leave_state = transaction(step("held", {leave_state}), !flag_at(input, "rolls_back"));
  Deployment deployment(trial, app_of({route("u1", {around("try", step("leaving", {leave_state}))}),
                                       route("u2", {sql("found", state.count)})},
                                      PoolFixture(trial).settings(1)));
  deployment.get("u1");
  Trial::assume(deployment.await("u1", "end") != nullptr);
  trial.note(fmt::format("u1 leaves a {} on its connection, or is refused", state.what));
  deployment.get("u2");
  const auto* found = deployment.await("u2", "value", "found");
  Trial::assume(found != nullptr);
  trial.require(found->value == "0", {{"POOL-9"}, {}, state.what}, "u2 does not find it", "it does");
  trial.exercised("POOL-9");
}

void run_departed_waiter(const Case& input, Trial& trial) {
  const int size = count_at(input, "size");
  Deployment deployment(
      trial, app_of({holder_route(), route("borrower", {ask_pid()})}, PoolFixture(trial).settings(size)));
  Trial::assume(std::cmp_equal(fill(deployment, trial, "u", size).size(), size));
  auto& client = deployment.get("waiter", flag_at(input, "transaction") ? "holder" : "borrower");
  Trial::assume(deployment.await("waiter", "enter") != nullptr);
  deployment.watch(trial.timing().quiet());
  Trial::assume(deployment.find("waiter", "value") == nullptr);
  client.socket().close(flag_at(input, "reset"));
  trial.note("the pool is full, and the client of a waiter leaves");
  trial.require(deployment.await("waiter", "end") != nullptr, {{"POOL-10"}},
                "its request ends without a slot", "it goes on waiting for one");
  trial.exercised("POOL-10");
}

// Users hold a slot for about as long as those behind them will wait, so that releases race timeouts.
void run_churn(const Case& input, Trial& trial) {
  constexpr int kRounds = 8;
  constexpr int kUsersForEachSlot = 5;
  const int size = count_at(input, "size", 4);
  const auto timeout = std::max(Duration(150), trial.timing().scaled(150));
  auto hold = sql("none", fmt::format("SELECT pg_sleep({} / 3000.0)::text", timeout.count()));
  if (flag_at(input, "transaction")) hold = transaction(step("held", {hold}), /*commit=*/true);
  const PoolFixture fixture(trial);
  Deployment deployment(
      trial,
      app_of({holder_route(), route("churner", Objects(kRounds, around("try", step("round", {hold}))))},
             fixture.settings(size, timeout)));
  const int users = size * kUsersForEachSlot;
  for (int nth = 0; nth < users; ++nth) deployment.get(fmt::format("u{}", nth), "churner");
  trial.require(deployment.await([&] { return deployment.count("end") == users; }),
                {{"POOL-6", "POOL-5"}, {}, "lost"},
                fmt::format("{} users borrow or time out, {} times each", users, kRounds), "some never end");
  require_full_capacity(deployment, trial, size, "POOL-6");
  deployment.get("extra", "holder");
  trial.require(deployment.await("extra", "waiting") == nullptr, {{"POOL-6", "POOL-1"}}, "and no more",
                "one more gets a slot");
}

}  // namespace

Properties borrower_properties() {
  const auto session_state = [] {
    return Case{{"state", draw::between(1, kStates.size())},
                {"transaction", draw::percent(60)},
                {"rolls_back", draw::percent(40)}};
  };
  const auto departed_waiter = [] {
    return Case{
        {"size", draw::between(1, 2)}, {"transaction", draw::percent(50)}, {"reset", draw::percent(50)}};
  };
  const auto churn = [] { return Case{{"size", draw::between(1, 3)}, {"transaction", draw::percent(50)}}; };
  return {{"session-state", {"POOL-9"}, 20, session_state, run_session_state},
          {"departed-waiter", {"POOL-10"}, 4, departed_waiter, run_departed_waiter},
          {"churn", {"POOL-6"}, 2, churn, run_churn}};
}

}  // namespace eleventh::conformance::pool
