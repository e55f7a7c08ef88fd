#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/campaign/runner.h"

namespace eleventh::conformance {

enum class Verdict : std::uint8_t { kPass, kWarn, kFail, kKnownFailure, kUnsupported, kInconclusive };

std::string_view name_of(Verdict verdict);

struct RuleResult {
  const Rule* rule = nullptr;
  const Profile* profile = nullptr;
  Verdict verdict = Verdict::kInconclusive;
  int cases = 0;
  // Listed as a known failure, but it holds.
  bool stale = false;
  // Inconclusive only because of another rule, whose failure this report shows.
  bool excused = false;
  // Why the verdict is what it is, where that is not plain.
  std::string note;
  // One for each symptom. Those that are no known failure come first.
  std::vector<Finding> findings;
  std::size_t new_findings = 0;
};

struct Report {
  std::string subject;
  std::uint64_t seed = 0;
  bool strict = false;
  double seconds = 0;
  // The selected rules, in the catalog's order.
  std::vector<RuleResult> rules;
  std::vector<PropertyRun> properties;
  std::optional<Abort> abort;

  int exit_status() const;
  // The verdict of the whole run, in one sentence.
  std::string headline() const;
};

Report make_report(const Campaign& campaign, Results results, bool strict);

std::string to_terminal(const Report& report, bool colour, bool verbose);
std::string to_json(const Report& report);
std::string to_junit(const Report& report);
std::string to_html(const Report& report);

}  // namespace eleventh::conformance
