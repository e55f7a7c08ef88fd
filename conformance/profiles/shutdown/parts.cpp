// The order in which parts stop, and what is reported of those that fail.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "conformance/profiles/properties.h"
#include "conformance/profiles/shutdown/stopping.h"

namespace eleventh::conformance::shutdown {
namespace {

Case generate_parts(bool signalled) {
  Objects parts;
  for (int left = draw::sized(3, 12); left > 0; --left) {
    parts.push_back({{"fails", draw::percent(40)}});
  }
  return {{"parts", array_of(std::move(parts))}, {"signal", signalled}};
}

void check_report(Deployment& deployment, Trial& trial, Subject& subject, const std::set<std::string>& failed,
                  int parts) {
  const auto* stopped = deployment.await("", "stopped");
  trial.require(stopped != nullptr, {failed.empty() ? RuleIds{} : RuleIds{"STOP-2"}, "STOP-1"},
                "the call returns", "it does not");
  std::set<std::string> named;
  for (const auto& name : list_at(stopped->fields, "failed")) {
    named.emplace(name.as_string());
  }
  trial.require(named == failed, {{"STOP-2"}}, fmt::format("with the failures [{}]", fmt::join(failed, " ")),
                fmt::format("with the failures [{}]", fmt::join(named, " ")));
  subject.call("stop");
  deployment.watch(trial.timing().quiet());
  trial.require(deployment.count("enter") == parts, {{"STOP-1"}},
                "no part stops twice, even on a second call", "one does");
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
  auto& subject = trial.environment().launch_alone();
  Deployment deployment(trial, subject,
                        app_of({}, with_shutdown({}, {}, ample_drain(trial), std::move(parts))));
  const Stopping stopping(subject, signalled);
  trial.note(signalled ? "SIGTERM" : "stop is called");

  RuleIds suspects;
  for (int done = 0; done < count; ++done) {
    const auto id = fmt::format("part{}", count - done);
    stopping.unless_gone([&] {
      deployment.await([&] { return deployment.count("waiting") > done || deployment.count("stopped") > 0; });
      deployment.watch(trial.timing().quiet() / 10);
    });
    std::vector<std::string> begun;
    for (const auto& event : deployment.events()) {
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
    stopping.unless_gone([&] { deployment.open("", id); });
  }
  trial.exercised(signalled ? "STOP-3" : "STOP-1");
  if (!signalled) {
    check_report(deployment, trial, subject, failing, count);
  }
}

}  // namespace

Properties part_properties() {
  return {
      launching({"stop-parts", {"STOP-1", "STOP-2"}, 10, [] { return generate_parts(false); }, run_parts}),
      launching({"signal-parts", {"STOP-3"}, 4, [] { return generate_parts(true); }, run_parts})};
}

}  // namespace eleventh::conformance::shutdown
