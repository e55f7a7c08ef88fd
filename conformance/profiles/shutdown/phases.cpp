// The grace period, the refusals after it, and the limits of the drain and of the whole stop.

#include <fmt/format.h>

#include "conformance/profiles/properties.h"
#include "conformance/profiles/shutdown/stopping.h"

namespace eleventh::conformance::shutdown {
namespace {

constexpr std::string_view kRefused = "refused";

// What a request learns: "true" or "false" for whether the server is stopping, or kRefused.
std::string answer_to(Deployment& deployment, const std::string& id) {
  const auto* answer = deployment.read(id).body == "served" ? deployment.await(id, "value") : nullptr;
  return answer != nullptr ? answer->value : std::string(kRefused);
}

std::string ask_on_a_new_connection(Deployment& deployment, const std::string& id) {
  deployment.get(id, "probe");
  auto answer = answer_to(deployment, id);
  deployment.forget(id);
  return answer;
}

// Returns for how long, at most, the server said that it was stopping. Nothing if it goes on serving.
std::optional<Duration> await_refusal(Deployment& deployment, Trial& trial, const Stopping& stopping,
                                      Clock::time_point called, Duration grace) {
  // Each bound errs on the subject's side: it starts before a message is sent, and ends after the reply.
  auto last_running = called;
  for (int nth = 1; since(called) < grace + trial.patience(); ++nth) {
    const auto sent = Clock::now();
    std::string answer(kRefused);
    stopping.unless_gone([&] { answer = ask_on_a_new_connection(deployment, fmt::format("p{}", nth)); });
    if (answer == kRefused) return since(last_running);
    if (answer == "false") last_running = sent;
    if (answer == "true") trial.exercised("STOP-5");
    stopping.unless_gone([&] { deployment.watch(grace / 20); });
  }
  trial.timed_out();
  return std::nullopt;
}

void require_refusal_on_kept_connection(Deployment& deployment, Trial& trial, const Stopping& stopping) {
  auto& kept = deployment.client("kept");
  if (!kept.reusable()) return;
  stopping.unless_gone([&] { deployment.watch(trial.timing().quiet() * 2); });
  kept.send("GET", "/probe", deployment.id_header("late"));
  const bool served = deployment.read("kept").body == "served";
  // A busy server may be slow to get round to its idle connections, so this counts only if it happens again.
  if (served) trial.timed_out();
  trial.require(!served, stopping.blame("STOP-5", "kept connection"), "also on a connection that was kept",
                "one is served there");
}

void run_phases(const Case& input, Trial& trial) {
  const auto grace = trial.timing().scaled(100 * count_at(input, "grace_tenths", 10));
  const auto drain = trial.timing().scaled(400);
  const bool signalled = flag_at(input, "signal");
  const bool idle = flag_at(input, "idle");
  auto& subject = trial.environment().launch_alone();
  const auto probe = route("probe", {action("read_stopping", {{"name", "stopping"}}),
                                     action("send", {{"status", 200}, {"body", "served"}})});
  const auto part = step("part", flag_at(input, "failing_part") ? Objects{throw_error()} : Objects{});
  Deployment deployment(
      trial, subject,
      app_of({route("stuck", {wait_at("never")}), probe}, with_shutdown({}, grace, drain, {part})));
  if (!idle) {
    deployment.get("stuck");
    Trial::assume(deployment.await("stuck", "waiting") != nullptr);
  }
  deployment.get("kept", "probe");
  trial.require(answer_to(deployment, "kept") == "false", {{"STOP-5"}},
                "a running server says that it is not stopping", "it does not");

  const auto called = Clock::now();
  const Stopping stopping(subject, signalled);
  trial.note(signalled ? "SIGTERM" : "stop is called");
  const auto warning = await_refusal(deployment, trial, stopping, called, grace);
  trial.require(warning.has_value(), {{"STOP-5", "STOP-4", "STOP-3"}, {}, "skipped"},
                "after the grace period, new requests are refused", "they are still served");
  trial.require(warning >= grace * 9 / 10, stopping.blame("STOP-5", "grace"),
                fmt::format("before that it said that it was stopping, and served, for {} ms", grace.count()),
                fmt::format("for at most {} ms", warning.value_or(grace).count()));
  require_refusal_on_kept_connection(deployment, trial, stopping);
  if (signalled || idle) return;
  const bool stopped = deployment.await("", "stopped") != nullptr;
  trial.require(stopped, {{"STOP-5"}},
                fmt::format("a request that never ends is given up after {} ms", drain.count()),
                "the drain goes on");
  trial.require(since(called) >= grace + drain * 9 / 10, {{"STOP-5"}, {}, "early"}, "and not before",
                fmt::format("it is after {} ms", (since(called) - grace).count()));
}

void run_bounded(const Case& input, Trial& trial) {
  const auto drain = trial.timing().scaled(200);
  const bool stuck_part = flag_at(input, "stuck_part");
  auto& subject = trial.environment().launch_alone();
  Objects parts{step("part", stuck_part ? Objects{wait_at("never")} : Objects{})};
  if (flag_at(input, "failing_part")) parts.push_back(step("failing", {throw_error()}));
  Deployment deployment(
      trial, subject,
      app_of({route("stuck", {wait_at("never")})}, with_shutdown({}, {}, drain, std::move(parts))));
  if (stuck_part) trial.note("a part never ends");
  if (!flag_at(input, "idle")) {
    deployment.get("stuck");
    Trial::assume(deployment.await("stuck", "waiting") != nullptr);
    trial.note("a request never ends");
  }
  if (flag_at(input, "called_first")) {
    subject.call("stop");
    Trial::assume(deployment.await("", "enter") != nullptr);
    trial.note("stop is called");
  }
  subject.signal(SIGTERM);
  trial.note("SIGTERM");
  // What the subject allows itself beyond the limit is not ours to scale down.
  const bool exited = subject.exits_within(drain + std::max(trial.timing().patience(), Timing().patience()));
  if (!exited) trial.timed_out();
  trial.require(exited, {{"STOP-6"}}, "the process ends", "it goes on");
  trial.exercised("STOP-6");
}

Case draw_bounded() {
  return {{"stuck_part", true},
          {"failing_part", draw::percent(50)},
          {"idle", draw::percent(50)},
          {"called_first", draw::percent(50)}};
}

Case draw_phases(bool signal) {
  return {{"grace_tenths", draw::between(2, 4)},
          {"signal", signal},
          {"idle", draw::percent(35)},
          {"failing_part", draw::percent(35)}};
}

}  // namespace

Properties phase_properties() {
  return {launching({"stop-phases", {"STOP-5"}, 4, [] { return draw_phases(false); }, run_phases}),
          launching({"signal-phases", {"STOP-3"}, 2, [] { return draw_phases(true); }, run_phases}),
          launching({"stop-bounded", {"STOP-6"}, 8, draw_bounded, run_bounded})};
}

}  // namespace eleventh::conformance::shutdown
