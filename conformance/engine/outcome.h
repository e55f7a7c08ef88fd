#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/engine/profile.h"

namespace eleventh::conformance {

// The rules that could explain a wrong observation. If there are several, shrinking decides: it
// removes the circumstances that the fault does not need, and their rules with them.
struct Blame {
  // The rules of the case's special circumstances, the likeliest first.
  RuleIds suspects;
  // The rule that is broken if the same happens in none of those circumstances. A lone suspect is then
  // inconclusive, as its own cases go wrong too.
  std::string_view otherwise = {};
  // Tells apart faults that break one rule in different ways.
  std::string_view symptom = {};
  // A way of going wrong that `symptom` may explain in another rule, and that is still a fault of its own in
  // this one.
  std::string_view variant = {};

  // Makes `otherwise` one suspect among the others: if it is broken, that says nothing of them.
  void level() {
    suspects = candidates();
    otherwise = {};
  }

  RuleIds candidates() const {
    auto all = suspects;
    if (!otherwise.empty()) {
      all.push_back(otherwise);
    }
    return all;
  }
};

struct Violation {
  Blame blame;
  std::string message;
};

// One line of the side-by-side account of a case.
struct Row {
  std::string expected;
  std::string observed;
  bool differs = false;
};

// What one run of one case showed.
struct Outcome {
  std::set<std::string_view> exercised;
  std::vector<Violation> violations;
  // Patience ran out somewhere, so the violations count only if they happen again.
  bool timed_out = false;
  // It ended early for want of something that it assumes, so it shows nothing either way.
  bool passed_over = false;
  // It was passed over because it uses this feature, which the adapter has declared absent.
  std::string needs;
  std::vector<Row> rows;
};

}  // namespace eleventh::conformance
