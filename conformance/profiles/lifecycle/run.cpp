#include <algorithm>
#include <functional>

#include "conformance/profiles/lifecycle/judge.h"
#include "conformance/profiles/lifecycle/lifecycle.h"

namespace eleventh::conformance::lifecycle {
namespace {

void judge(const Story& story) {
  if (!judge_cast(story)) {
    return;
  }
  auto& violations = story.outcome.violations;
  const auto before = violations.size();
  const bool in_order = judge_stages(story) && judge_error_hooks(story);
  if (story.seen.ended) {
    judge_finalizers(story);
    judge_wire(story, in_order);
    return;
  }
  // The request hangs. Only the first thing that it failed to do is a fault of its own.
  if (violations.size() == before) {
    judge_wire(story, in_order);
  }
  if (violations.size() == before) {
    judge_finalizers(story);
  }
  if (violations.size() == before) {
    story.accuse({{"HOOK-5"}, {}, "hang"}, "the adapter never recorded the request's `end`");
  }
  violations.resize(before + 1);
}

}  // namespace

void run(const Case& input, Trial& trial) {
  const Plan plan(input);
  Scene scene(trial, input.at("app").as_object());
  const auto sightings = drive(plan, scene, trial);

  std::vector<Story> stories;
  for (std::size_t nth = 0; nth < sightings.size(); ++nth) {
    if (const auto& seen = sightings[nth]) {
      stories.emplace_back(plan, plan.calls()[nth], *seen, scene.events(), trial.outcome());
      judge(stories.back());
    }
  }
  judge_isolation(stories, trial.declares("threads"));

  // A late send is proven once, with a long wait. Other faults are quicker to shrink in the cases that
  // follow.
  auto& violations = trial.outcome().violations;
  const auto late = [](const Violation& each) { return each.blame.symptom == kSentLate; };
  if (std::ranges::any_of(violations, late)) {
    std::erase_if(violations, std::not_fn(late));
  }
  if (!violations.empty()) {
    for (const auto& story : stories) {
      tell(story, trial.outcome().rows);
    }
  }
}

}  // namespace eleventh::conformance::lifecycle
