#pragma once

#include <cstdint>
#include <functional>
#include <map>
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
  // An empty symptom stands for all.
  std::multimap<std::string_view, std::string> expected;
  // Whether a slow property goes on once all its rules are broken, to find further symptoms.
  bool every_symptom = false;
  std::uint64_t seed = 0;
  // By the name of a property. One that is missing has its own number.
  std::map<std::string_view, int> cases;
  // The most processes of the subject that try cases side by side.
  int jobs = 1;
  // End the run at the first broken rule.
  bool fail_fast = false;
  bool shrink = true;
  // Run this instead of generated cases.
  std::optional<SavedCase> replay;
  std::function<void(const Property&, int done, int due)> on_progress = [](const Property&, int, int) {};
};

struct PropertyRun {
  std::string_view name;
  int cases = 0;
  double seconds = 0;
  // Cases that were given up, as the subject kept falling silent.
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
