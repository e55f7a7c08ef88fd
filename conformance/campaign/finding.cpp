#include "conformance/campaign/finding.h"

#include <algorithm>
#include <utility>

#include "conformance/engine/shrink.h"
#include "conformance/engine/trial.h"
#include "conformance/profiles/catalog.h"

namespace eleventh::conformance {
namespace {

// The same symptom, with no new rule to blame.
bool narrows(const Blame& next, const Blame& previous) {
  const auto known = previous.candidates();
  return next.symptom == previous.symptom && next.variant == previous.variant &&
         std::ranges::all_of(next.candidates(),
                             [&](std::string_view rule) { return std::ranges::contains(known, rule); });
}

std::optional<Finding> try_again(const Finding& model, const Case& input, Environment& environment,
                                 Duration patience) {
  for (auto& finding : attempt(*model.property, input, environment, patience).findings) {
    if (narrows(finding.violation.blame, model.violation.blame) && (model.timed_out || !finding.timed_out)) {
      return std::move(finding);
    }
  }
  return std::nullopt;
}

Finding shrunk(const Finding& finding, Environment& environment, Duration patience) {
  const auto started = Clock::now();
  auto smallest = finding;
  const auto out_of_time = [&] {
    // A case gets more time until it is settled which rule is broken, and if it is a model's, as those are
    // long.
    const bool needs_more =
        smallest.violation.blame.candidates().size() > 1 || finding.property->generator.is_stateful();
    const int budgets = needs_more ? 4 : 1;
    const bool is_work = finding.property->fast || !finding.property->shrinks_draws;
    return since(started) >
           (is_work ? environment.timing().shrinking_an_app() : environment.timing().shrinking() * budgets);
  };
  const auto still_fails = [&](const Case& input) {
    auto again = try_again(smallest, input, environment, patience);
    if (again) {
      smallest = std::move(*again);
    }
    return again.has_value();
  };
  minimise(*finding.property, {finding.input, finding.shrinkable}, still_fails, out_of_time);
  smallest.blame_is_unsettled = out_of_time();
  return smallest;
}

}  // namespace

std::string Finding::symptom() const {
  const auto& blame = violation.blame;
  std::string word(!blame.variant.empty() ? blame.variant : !blame.symptom.empty() ? blame.symptom : "wrong");
  std::ranges::replace(word, ' ', '-');
  return word;
}

Attempt attempt(const Property& property, const Case& input, Environment& environment, Duration patience) {
  Attempt made{Trial::run(property, input, environment, patience), {}};
  for (auto& violation : made.outcome.violations) {
    std::erase_if(violation.blame.suspects, [&](std::string_view rule) {
      return !environment.hello().declares(profile_of(rule).name);
    });
    made.findings.push_back(
        {&property, input, environment.last_app(), violation, made.outcome.rows, made.outcome.timed_out});
  }
  return made;
}

bool investigate(Finding& finding, Environment& environment, bool shrink) {
  const auto& timing = environment.timing();
  environment.check_alive();
  if (!finding.timed_out) {
    if (shrink) finding = shrunk(finding, environment, timing.haste() * 5);
    return true;
  }
  // Haste can take a slow subject for a silent one, and so shrink to a case that is sound.
  for (const auto haste : {timing.haste(), timing.haste() * 5, Duration::zero()}) {
    const auto smallest =
        haste == Duration::zero() || !shrink ? finding : shrunk(finding, environment, haste);
    if (auto confirmed = try_again(smallest, smallest.input, environment, timing.patience())) {
      finding = std::move(*confirmed);
      finding.blame_is_unsettled = smallest.blame_is_unsettled;
      return true;
    }
    if (smallest.input == finding.input) {
      break;
    }
  }
  return false;
}

}  // namespace eleventh::conformance
