// Each case starts a process of its own, and stops it with the control message `stop` or SIGTERM.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <csignal>
#include <set>
#include <utility>

#include "conformance/base/errors.h"
#include "conformance/base/interrupt.h"
#include "conformance/profiles/properties.h"
#include "conformance/profiles/shared/pool_site.h"

namespace eleventh::conformance {
namespace {

json::object with_shutdown(json::object settings, Duration grace, Duration drain, Objects parts = {}) {
  settings["shutdown"] = json::object{
      {"grace_ms", grace.count()}, {"drain_ms", drain.count()}, {"parts", array_of(std::move(parts))}};
  return settings;
}

// A process that has been told to stop, one way or the other.
class Stopping {
 public:
  Stopping(Subject& subject, bool signalled) : signalled_(signalled) {
    if (signalled) {
      subject.signal(SIGTERM);
    } else {
      subject.call("stop");
    }
  }

  // Talks to the adapter. After SIGTERM the process may have exited, which is then no crash.
  void unless_gone(const std::function<void()>& talk) const {
    try {
      talk();
    } catch (const NoJudgement&) {
      if (!signalled_ || interrupted()) {
        throw;
      }
    }
  }

  Blame blame(std::string_view rule, std::string_view symptom, RuleIds suspects = {}) const {
    if (signalled_) {
      suspects.emplace_back("STOP-3");
    }
    return {suspects, rule, symptom};
  }

 private:
  bool signalled_;
};

Case generate_parts(Random& random, bool signalled) {
  Objects parts;
  for (int left = random.between(3, 7); left > 0; --left) {
    parts.push_back({{"fails", random.percent(40)}});
  }
  return {{"parts", array_of(std::move(parts))}, {"signal", signalled}};
}

void check_report(Scene& scene, Trial& trial, Subject& subject, const std::set<std::string>& failed,
                  int parts) {
  const auto* stopped = scene.await("", "stopped");
  trial.require(stopped != nullptr, {failed.empty() ? RuleIds{} : RuleIds{"STOP-2"}, "STOP-1"},
                "the call returns", "it does not");
  std::set<std::string> named;
  for (const auto& name : list_at(stopped->fields, "failed")) {
    named.emplace(name.as_string());
  }
  trial.require(named == failed, {{"STOP-2"}}, fmt::format("with the failures [{}]", fmt::join(failed, " ")),
                fmt::format("with the failures [{}]", fmt::join(named, " ")));
  subject.call("stop");
  scene.watch(trial.timing().quiet());
  trial.require(scene.count("enter") == parts, {{"STOP-1"}}, "no part stops twice, even on a second call",
                "one does");
  trial.exercised(failed.empty() ? "STOP-1" : "STOP-2");
}

void run_parts(const Case& input, Trial& trial) {
  Objects parts;
  std::set<std::string> failing;
  for (const auto& part : list_at(input, "parts")) {
    const auto id = fmt::format("part{}", parts.size() + 1);
    Objects actions{wait_at(id)};
    if (flag_at(part.as_object(), "fails")) {
      actions.push_back(throw_error());
      failing.insert(id);
    }
    parts.push_back(step(id, std::move(actions)));
  }
  const auto count = static_cast<int>(parts.size());
  const bool signalled = flag_at(input, "signal");
  auto& subject = trial.lab().launch_alone();
  Scene scene(trial, subject, app_of({}, with_shutdown({}, {}, trial.timing().patience(), std::move(parts))));
  const Stopping stopping(subject, signalled);
  trial.note(signalled ? "SIGTERM" : "stop is called");

  RuleIds suspects;
  for (int done = 0; done < count; ++done) {
    const auto id = fmt::format("part{}", count - done);
    stopping.unless_gone([&] {
      scene.await([&] { return scene.count("waiting") > done || scene.count("stopped") > 0; });
      scene.watch(trial.timing().quiet() / 10);
    });
    std::vector<std::string> begun;
    for (const auto& event : scene.events()) {
      if (event.kind == "enter") {
        begun.push_back(event.name);
      }
    }
    begun.erase(begun.begin(), begun.begin() + done);
    trial.require(
        begun == std::vector{id}, stopping.blame("STOP-1", begun.empty() ? "skipped" : "order", suspects),
        id + " stops",
        fmt::format("{} stops", begun.empty() ? "nothing" : fmt::to_string(fmt::join(begun, " with "))));
    suspects = failing.contains(id) ? RuleIds{"STOP-2"} : suspects;
    stopping.unless_gone([&] { scene.open("", id); });
  }
  trial.exercised(signalled ? "STOP-3" : "STOP-1");
  if (!signalled) {
    check_report(scene, trial, subject, failing, count);
  }
}

void run_in_flight(const Case& input, Trial& trial) {
  std::optional<pool::Site> site;
  Objects actions{wait_at("in-flight"), action("send", {{"status", 200}, {"body", "finished"}})};
  if (trial.declares("pool")) {
    site.emplace(trial);
    actions.insert(actions.begin() + 1, pool::ask_pid());
    actions.insert(actions.begin(), pool::ask_pid());
  }
  const int requests = count_at(input, "requests");
  auto& subject = trial.lab().launch_alone();
  Scene scene(trial, subject,
              app_of({route("work", std::move(actions))},
                     with_shutdown(site ? site->settings(requests) : json::object(), {},
                                   trial.timing().patience() * 4)));
  for (int nth = 1; nth <= requests; ++nth) {
    scene.get(fmt::format("r{}", nth), "work");
    Trial::assume(scene.await(fmt::format("r{}", nth), "waiting") != nullptr);
  }
  const bool signalled = flag_at(input, "signal");
  const Stopping stopping(subject, signalled);
  const auto blame = stopping.blame("STOP-4", "skipped");
  trial.note(fmt::format("{} with {} in flight", signalled ? "SIGTERM" : "stop is called", requests));
  for (int nth = 1; nth <= requests; ++nth) {
    const auto id = fmt::format("r{}", nth);
    stopping.unless_gone([&] { scene.watch(trial.timing().quiet() * 2); });
    trial.require(scene.count("stopped") == 0, blame, "the shutdown waits for " + id, "it is over");
    stopping.unless_gone([&] { scene.open(id, "in-flight"); });
    const auto& response = scene.read(id);
    trial.require(response.complete && response.body == "finished", blame, id + " finishes and is answered",
                  "it gets " + response.describe());
  }
  if (!signalled) {
    trial.require(scene.await("", "stopped") != nullptr, blame, "then the shutdown ends", "it does not");
    trial.require(!site || trial.eventually([&] { return site->connections() == 0; }), blame,
                  "and has closed the pool", "its connections are open");
    trial.exercised("STOP-4");
  }
}

// What a new request learns: "true" or "false" for whether the server is stopping, or nothing if it is
// refused.
std::string ask_if_stopping(Scene& scene, const std::string& id) {
  scene.get(id, "probe");
  const bool served = scene.read(id).body == "served";
  scene.forget(id);
  const auto* answer = served ? scene.await(id, "value") : nullptr;
  return answer != nullptr ? answer->value : "";
}

void run_phases(const Case& input, Trial& trial) {
  const auto grace = trial.timing().scaled(100 * count_at(input, "grace_tenths", 10));
  const auto drain = trial.timing().scaled(400);
  auto& subject = trial.lab().launch_alone();
  const auto probe = route("probe", {action("read_stopping", {{"name", "stopping"}}),
                                     action("send", {{"status", 200}, {"body", "served"}})});
  Scene scene(trial, subject,
              app_of({route("stuck", {wait_at("never")}), probe}, with_shutdown({}, grace, drain)));
  scene.get("stuck");
  Trial::assume(scene.await("stuck", "waiting") != nullptr);
  trial.require(ask_if_stopping(scene, "p0") == "false", {{"STOP-5"}},
                "a running server says that it is not stopping", "it does not");

  // Each bound errs on the subject's side: it starts before a message is sent, and ends after the reply.
  const auto called = Clock::now();
  auto last_running = called;
  subject.call("stop");
  std::string answer = "false";
  for (int nth = 1; !answer.empty() && since(called) < grace + trial.patience(); ++nth) {
    const auto sent = Clock::now();
    answer = ask_if_stopping(scene, fmt::format("p{}", nth));
    last_running = answer == "false" ? sent : last_running;
    if (answer == "true") {
      trial.exercised("STOP-5");
    }
    if (!answer.empty()) {
      scene.watch(grace / 20);
    }
  }
  const auto warning = since(last_running);
  const Blame blame{{"STOP-5", "STOP-4"}, {}, "skipped"};
  if (!answer.empty()) {
    trial.timed_out();
  }
  trial.require(answer.empty(), blame, "after the grace period, new requests are refused",
                "they are still served");
  trial.require(warning >= grace * 9 / 10, {{"STOP-5"}},
                fmt::format("before that it said that it was stopping, and served, for {} ms", grace.count()),
                fmt::format("for at most {} ms", warning.count()));
  scene.watch(until(called + grace + drain));
  trial.require(scene.await("", "stopped") != nullptr, {{"STOP-5"}},
                fmt::format("a request that never ends is given up after {} ms", drain.count()),
                "the drain goes on");
}

}  // namespace

Properties shutdown_properties() {
  const auto by_call = [](Random& random) { return generate_parts(random, false); };
  const auto by_signal = [](Random& random) { return generate_parts(random, true); };
  const auto in_flight = [](Random& random) {
    return Case{{"requests", random.between(1, 3)}, {"signal", false}};
  };
  const auto signalled = [](Random& random) {
    return Case{{"requests", random.between(1, 2)}, {"signal", true}};
  };
  const auto phases = [](Random& random) { return Case{{"grace_tenths", random.between(3, 5)}}; };
  return {launching({"stop-parts", {"STOP-1", "STOP-2"}, 6, by_call, run_parts}),
          launching({"signal-parts", {"STOP-3"}, 3, by_signal, run_parts}),
          launching({"stop-in-flight", {"STOP-4"}, 2, in_flight, run_in_flight}),
          launching({"signal-in-flight", {"STOP-3"}, 1, signalled, run_in_flight}),
          launching({"stop-phases", {"STOP-5"}, 1, phases, run_phases})};
}

}  // namespace eleventh::conformance
