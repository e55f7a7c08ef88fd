// Messages that fail, by throwing or by killing their process.

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <thread>

#include "conformance/profiles/properties.h"
#include "conformance/profiles/queue/app.h"

namespace eleventh::conformance::queue {
namespace {

// By the database's clock, in the handler itself, so that no delay of the suite's can shorten them.
std::vector<Duration> gaps_between_attempts(const Node& node) {
  std::vector<Duration> gaps;
  Duration last{};
  for (const auto& event : node.events()) {
    if (event.kind == "value" && event.name == "time") {
      const Duration time(std::stoll(event.value));
      gaps.push_back(time - last);
      last = time;
    }
  }
  Trial::assume(gaps.size() > 3);
  gaps.erase(gaps.begin());
  return gaps;
}

// The sessions' time zone is hours from UTC, which shows a queue that mixes its own clock with the
// database's.
void run_failures(const Case& input, Trial& trial) {
  const bool far = flag_at(input, "far_zone");
  Cluster cluster(trial, !far ? "UTC" : flag_at(input, "east") ? "Pacific/Kiritimati" : "Pacific/Pago_Pago");
  QueueApp app{cluster, {{"t", 1}}, 3, at_least(trial, 140 + count_at(input, "delay", 20))};
  const auto read_time = pool::sql("time", "SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint");
  app.routes = {route("fail", {app.add("t", "failing", {read_time, throw_error()})}),
                route("succeed", {app.add("t", "sound")})};
  auto& node = cluster.install(app.build());
  node.ask("fail");
  trial.require(cluster.await([&] { return node.runs("failing") > 0; }),
                {far ? RuleIds{"MQ-4"} : RuleIds{}, "MQ-1", kUndelivered}, "the message runs, and throws",
                "it does not run");
  const int attempts = app.retries + 1;
  for (int attempt = 2; attempt <= attempts; ++attempt) {
    const auto longest = app.retry_delay * (1 << attempt);
    trial.require(cluster.await([&] { return node.count("leave", "failing") >= attempt; }, longest),
                  {{"MQ-4"}}, fmt::format("attempt {} follows", attempt), "it does not");
  }

  // Well below what the rule allows, as a subject may count a delay from the claim.
  const auto gaps = gaps_between_attempts(node);
  trial.require(*std::ranges::min_element(gaps) >= app.retry_delay / 4 && gaps[2] >= app.retry_delay * 3 / 2,
                {{"MQ-4"}}, fmt::format("the delays grow from {} ms", app.retry_delay.count()),
                fmt::format("they are {}, {} and {} ms", gaps[0].count(), gaps[1].count(), gaps[2].count()));
  const bool dead = cluster.await(
      [&] { return node.ask("dead-t") == "1" || node.runs("failing") > attempts; }, app.retry_delay * 16);
  trial.require(dead, {{"MQ-4"}}, "then it is kept as dead", "it is not among the dead");
  node.ask("succeed");
  trial.require(cluster.await([&] { return node.runs("sound") > 0; }), {{"MQ-4"}},
                "the worker handles the next message", "it does not");
  trial.require(node.runs("failing") == attempts, {{"MQ-4"}},
                fmt::format("there were {} attempts in all", attempts), "there are more");
  trial.exercised("MQ-4");
}

// Each process that takes the message up is killed.
void run_crashes(const Case& input, Trial& trial) {
  Cluster cluster(trial);
  QueueApp app{cluster, {{"t", count_at(input, "threads", 4)}}, 1};
  app.stale = trial.timing().scaled(150);
  app.routes = {route("poison", {app.add("t", "fatal", {wait_at("never")})})};
  for (int killed = 0;; ++killed) {
    auto& node = cluster.launch(app.build());
    if (killed == 0) {
      node.ask("poison");
    }
    Trial::assume(
        cluster.await([&] { return node.runs("fatal") > 0 || node.ask("dead-t") == "1"; }, app.stale * 2));
    if (node.runs("fatal") == 0) {
      break;
    }
    trial.require(
        killed <= app.retries + 1, {{"MQ-4"}},
        killed <= app.retries + 1 ? "the message runs, and its process is killed" : "it is dead by now",
        "it runs again");
    cluster.kill(node);
  }
  trial.exercised("MQ-4");
}

// A process is killed whenever it runs the fatal message. The sound ones finish only in its absence.
void run_bystanders(const Case& input, Trial& trial) {
  constexpr int kMostDeaths = 8;
  const int sound = count_at(input, "sound", 3);
  Cluster cluster(trial);
  QueueApp app{cluster, {{"t", sound + 1}}, 1};
  app.stale = at_least(trial, 200);
  Objects enqueues{app.add("t", "fatal", {wait_at("never")})};
  for (int nth = 1; nth <= sound; ++nth) {
    const auto id = fmt::format("sound{}", nth);
    enqueues.push_back(app.add("t", id, {wait_at(id)}));
  }
  app.routes = {route("fill", {pool::transaction(step("together", std::move(enqueues)), /*commit=*/true)})};
  std::set<std::string> finished;
  int dead = 0;
  const auto all_settled = [&] { return dead > 0 && dead + std::ssize(finished) > sound; };
  for (int deaths = 0; !all_settled(); ++deaths) {
    Trial::assume(deaths < kMostDeaths);
    auto& node = cluster.launch(app.build());
    if (deaths == 0) node.ask("fill");
    Trial::assume(cluster.await(
        [&] {
          cluster.watch(trial.timing().quiet());
          for (int nth = 1; nth <= sound; ++nth) {
            const auto id = fmt::format("sound{}", nth);
            if (node.runs("fatal") > 0 || node.running(id) == 0) continue;
            node.open("", id);
            finished.insert(id);  // Its end may come too late to be read.
          }
          dead = std::stoi(node.ask("dead-t"));
          return node.runs("fatal") > 0 || all_settled();
        },
        app.stale * 2));
    if (all_settled()) break;
    trial.note("the fatal message runs, and its process is killed");
    cluster.kill(node);
    std::this_thread::sleep_for(app.stale);  // So that all its claims are stale when the next starts.
  }
  trial.require(dead == 1, {{"MQ-7"}}, "it alone is dead", fmt::format("{} messages are", dead));
  trial.exercised("MQ-7");
}

}  // namespace

Properties retry_properties() {
  const auto failures = []() {
    return Case{{"delay", draw::between(1, 20)}, {"far_zone", true}, {"east", draw::percent(50)}};
  };
  const auto crashes = []() { return Case{{"threads", draw::between(1, 3)}}; };
  return {{"queue-failures", {"MQ-4"}, 1, failures, run_failures},
          launching({"queue-crashes", {"MQ-4"}, 1, crashes, run_crashes}),
          launching({"queue-bystanders",
                     {"MQ-7"},
                     1,
                     [] { return Case{{"sound", draw::between(1, 3)}}; },
                     run_bystanders})};
}

}  // namespace eleventh::conformance::queue
