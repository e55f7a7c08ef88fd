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
  return next.symptom == previous.symptom &&
         std::ranges::all_of(next.candidates(),
                             [&](std::string_view rule) { return std::ranges::count(known, rule) > 0; });
}

std::optional<Finding> try_again(const Finding& model, const Case& input, Lab& lab, Duration patience) {
  for (auto& finding : attempt(*model.property, input, lab, patience).findings) {
    if (narrows(finding.violation.blame, model.violation.blame) && (model.timed_out || !finding.timed_out)) {
      return std::move(finding);
    }
  }
  return std::nullopt;
}

Finding shrunk(const Finding& finding, Lab& lab, Duration patience) {
  const auto started = Clock::now();
  auto smallest = finding;
  minimise(*finding.property, finding.input, [&](const Case& input) {
    // Until it is settled which rule is broken, a case gets more time.
    const int budgets = smallest.violation.blame.candidates().size() > 1 ? 4 : 1;
    if (since(started) >
        (finding.property->fast ? lab.timing().shrinking_an_app() : lab.timing().shrinking() * budgets)) {
      return false;
    }
    auto again = try_again(smallest, input, lab, patience);
    if (again) {
      smallest = std::move(*again);
    }
    return again.has_value();
  });
  return smallest;
}

}  // namespace

Attempt attempt(const Property& property, const Case& input, Lab& lab, Duration patience) {
  Attempt made{Trial::run(property, input, lab, patience), {}};
  for (auto& violation : made.outcome.violations) {
    std::erase_if(violation.blame.suspects,
                  [&](std::string_view rule) { return !lab.hello().declares(profile_of(rule).name); });
    made.findings.push_back(
        {&property, input, lab.last_app(), violation, made.outcome.rows, made.outcome.timed_out});
  }
  return made;
}

bool investigate(Finding& finding, Lab& lab) {
  const auto& timing = lab.timing();
  lab.check_alive();
  if (!finding.timed_out) {
    finding = shrunk(finding, lab, timing.haste() * 5);
    return true;
  }
  // Haste can take a slow subject for a silent one, and so shrink to a case that is sound.
  for (const auto haste : {timing.haste(), timing.haste() * 5, Duration::zero()}) {
    const auto smallest = haste == Duration::zero() ? finding : shrunk(finding, lab, haste);
    if (auto confirmed = try_again(smallest, smallest.input, lab, timing.patience())) {
      finding = std::move(*confirmed);
      return true;
    }
    if (smallest.input == finding.input) {
      break;
    }
  }
  return false;
}

}  // namespace eleventh::conformance
