#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "conformance/campaign/finding.h"

namespace eleventh::conformance {

// What a run has learnt about one rule.
struct Evidence {
  // Cases that exercised it, but for those in which the fault of another rule got in the way.
  int cases = 0;
  // Silences that did not happen again.
  int unconfirmed = 0;
  // A broken rule that keeps this one from being judged.
  std::string_view hidden_by;
  // Why it is not supported, if it is not.
  std::string unsupported;
  // Properties that judge it and have yet to finish.
  int properties_left = 0;
  // Cases that were due and could not be run.
  int left_out = 0;
  // An absent feature for want of which cases were passed over.
  std::string needs;
  // One for each symptom.
  std::vector<Finding> findings;
};

// The evidence for every rule, and the faults that are known so far.
class Ledger {
 public:
  Evidence& operator[](std::string_view rule) { return evidence_[rule]; }

  // A rule already found broken, with this symptom, that accounts for `blame`. Empty if none.
  std::string_view explanation(const Blame& blame) const;
  // Whether `blame` is accounted for, and shows no new way in which a rule is broken.
  bool is_known(const Finding& finding);
  bool has_findings() const { return !faults_.empty(); }
  // Those that the subject breaks by falling silent.
  RuleIds rules_that_hang() const;
  // Records that `finding` shows its rule to be broken.
  void establish(Finding finding);
  // Records which rule cannot be judged, if the fault of another accounts for `blame`.
  void excuse(const Blame& blame);
  // Counts a case for the rules that it exercised.
  void count(const Outcome& outcome);

 private:
  using Fault = std::pair<std::string_view, std::string_view>;  // A rule and a symptom.

  void withdraw_guesses(std::string_view culprit, std::string_view symptom);

  std::map<std::string_view, Evidence> evidence_;
  std::set<Fault> faults_;
};

}  // namespace eleventh::conformance
