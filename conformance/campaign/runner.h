#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "conformance/campaign/ledger.h"

namespace eleventh::conformance {

struct SavedCase {
  // Null for a case that was in flight when a subject was lost.
  const Rule* rule = nullptr;
  const Property* property = nullptr;
  Case input;
};

struct Campaign {
  Target target;
  Timing timing;
  std::set<std::string_view> rules;
  // Known failures. The search for one is not cut short, as it would then pass for stale.
  std::set<std::string_view> expected;
  std::uint64_t seed = 0;
  // Zero leaves it to each property.
  int cases = 0;
  // Run this instead of generated cases.
  std::optional<SavedCase> replay;
  std::function<void(const Property&)> on_property = [](const Property&) {};
};

struct PropertyRun {
  std::string_view name;
  int cases = 0;
  double seconds = 0;
  // Cases for which its time ran out.
  int left_out = 0;
};

// Why a run could not go on.
struct Abort {
  std::string reason;
  std::vector<std::string> last_words;
  // The case in flight, if there was one. It has no violation.
  std::optional<Finding> in_flight;
};

struct Results {
  std::string subject;
  Ledger ledger;
  std::vector<PropertyRun> properties;
  std::optional<Abort> abort;
  double seconds = 0;
};

// Starts the subject, runs every property that judges a selected rule, and stops the subject.
// Throws UsageError; a subject that fails is reported in `abort`.
Results run_campaign(const Campaign& campaign);

}  // namespace eleventh::conformance
