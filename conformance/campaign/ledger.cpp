#include "conformance/campaign/ledger.h"

#include <algorithm>

namespace eleventh::conformance {

std::string_view Ledger::explanation(const Blame& blame) const {
  for (const auto rule : blame.candidates()) {
    if (faults_.contains({rule, blame.symptom})) {
      return rule;
    }
  }
  return {};
}

RuleIds Ledger::rules_that_hang() const {
  RuleIds rules;
  for (const auto& [rule, evidence] : evidence_) {
    if (std::ranges::any_of(evidence.findings, &Finding::timed_out)) rules.push_back(rule);
  }
  return rules;
}

void Ledger::establish(Finding finding) {
  faults_.emplace(finding.rule(), finding.violation.blame.symptom);
  if (finding.violation.blame.candidates().size() == 1) {
    withdraw_guesses(finding.rule(), finding.violation.blame.symptom);
  }
  if (finding.blame_is_unsettled) {
    for (const auto suspect : finding.violation.blame.candidates()) {
      if (suspect != finding.rule()) evidence_[suspect].hidden_by = finding.rule();
    }
  }
  auto& evidence = evidence_[finding.rule()];
  evidence.cases = std::max(evidence.cases, 1);
  if (std::ranges::count(evidence.findings, finding.symptom(), &Finding::symptom) == 0) {
    evidence.findings.push_back(std::move(finding));
  }
}

bool Ledger::is_known(const Finding& finding) {
  const auto rule = explanation(finding.violation.blame);
  return !rule.empty() &&
         (finding.violation.blame.variant.empty() ||
          std::ranges::count(evidence_[rule].findings, finding.symptom(), &Finding::symptom) > 0);
}

// Shrinking may have left several suspects and blamed the first, before it was certain that `culprit` is
// broken.
void Ledger::withdraw_guesses(std::string_view culprit, std::string_view symptom) {
  for (auto& [rule, evidence] : evidence_) {
    if (rule == culprit || evidence.findings.empty()) continue;
    const auto blame = evidence.findings.front().violation.blame;
    const auto faults = std::ranges::count(faults_, rule, &Fault::first);
    if (faults == 1 && blame.symptom == symptom && std::ranges::contains(blame.candidates(), culprit)) {
      faults_.erase({rule, symptom});
      evidence.findings.clear();
      excuse(blame);
    }
  }
}

void Ledger::excuse(const Blame& blame) {
  // A rule about one circumstance cannot be said to hold while the same goes wrong without it.
  if (blame.suspects.size() == 1 && !blame.otherwise.empty() && explanation(blame) == blame.otherwise) {
    evidence_[blame.suspects.front()].hidden_by = blame.otherwise;
  }
}

void Ledger::count(const Outcome& outcome) {
  for (const auto rule : outcome.exercised) {
    auto& evidence = evidence_[rule];
    const bool suspected = std::ranges::any_of(outcome.violations, [&](const Violation& violation) {
      return std::ranges::contains(violation.blame.candidates(), rule);
    });
    evidence.cases += !suspected || !evidence.findings.empty() ? 1 : 0;
  }
}

}  // namespace eleventh::conformance
