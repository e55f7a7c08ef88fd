#include <algorithm>
#include <functional>
#include <utility>

#include "conformance/profiles/lifecycle/judge.h"
#include "conformance/profiles/lifecycle/lifecycle.h"

namespace eleventh::conformance::lifecycle {
namespace {

void judge(const RequestTrace& trace) {
  if (!judge_steps(trace)) {
    return;
  }
  auto& violations = trace.outcome.violations;
  const auto before = violations.size();
  const bool in_order = judge_stages(trace) && judge_error_hooks(trace);
  if (trace.seen.ended) {
    judge_finalizers(trace);
    judge_wire(trace, in_order);
    return;
  }
  // The request hangs. Only the first thing that it failed to do is a fault of its own.
  if (violations.size() == before) {
    judge_wire(trace, in_order);
  }
  if (violations.size() == before) {
    judge_finalizers(trace);
  }
  if (violations.size() == before) {
    trace.accuse({{"HOOK-5"}, {}, "hang"}, "the adapter never recorded the request's `end`");
  }
  violations.resize(before + 1);
}

void play_and_judge(const Case& input, Trial& trial) {
  const Plan plan(input);
  Deployment deployment(trial, input.at("app").as_object());
  const auto observations = drive(plan, deployment, trial);

  std::vector<RequestTrace> traces;
  for (std::size_t nth = 0; nth < observations.size(); ++nth) {
    if (const auto& seen = observations[nth]) {
      traces.emplace_back(plan, plan.calls()[nth], *seen, deployment.events_of(plan.calls()[nth].id),
                          trial.outcome());
      judge(traces.back());
    }
  }
  judge_isolation(traces, trial.declares("threads"));

  // A late send is proven once, with a long wait. Other faults are quicker to shrink in the cases that
  // follow.
  auto& violations = trial.outcome().violations;
  const auto late = [](const Violation& each) { return each.blame.symptom == kSentLate; };
  if (std::ranges::any_of(violations, late)) {
    std::erase_if(violations, std::not_fn(late));
  }
  if (!violations.empty()) {
    for (const auto& trace : traces) {
      const bool accused = violations.front().message.starts_with(trace.call.id + " ");
      if (accused || !plan.in_waves()) expected_vs_observed(trace, trial.outcome().rows);
    }
    // Each would carry a copy of the case, and they repeat the same few faults.
    constexpr std::size_t kMostViolations = 20;
    violations.resize(std::min(violations.size(), kMostViolations));
  }
}

void run(const Case& input, Trial& trial) {
  if (trial.environment().hello().absent.empty()) {
    play_and_judge(input, trial);
  } else {
    play_and_judge(trial.without_absent_features(input), trial);
  }
}

}  // namespace

Property property_of(std::string_view name, RuleIds rules, int cases, CaseGenerator generator) {
  return {.name = name,
          .rules = std::move(rules),
          .cases = cases,
          .generator = std::move(generator),
          .run = run,
          .shrink = shrink,
          .shrinks_draws = false};
}

}  // namespace eleventh::conformance::lifecycle
