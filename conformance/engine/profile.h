#pragma once

// A profile is a set of rules and the properties that judge them. Each has a folder in profiles/, whose
// rules.cpp returns it to profiles/catalog.cpp. profiles/sse/ is a short one.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/engine/case_generator.h"
#include "conformance/engine/draw.h"

namespace eleventh::conformance {

class Trial;

using RuleIds = std::vector<std::string_view>;

enum class Level : std::uint8_t { kMust, kShould };

struct Rule {
  std::string_view id;
  Level level;
  std::string_view text;
  std::string_view reason;
  // Rests on something that only the adapter can see, such as which thread ran a step.
  bool self_reported = false;
};

// Every variant of a case with one list element dropped, one flag cleared or one number lowered
// (not below 1). A property that shrinks this way has to accept all of them.
std::vector<Case> shrink_anywhere(const Case& input);

struct Property {
  std::string_view name;
  // The rules that it exercises. It runs if the user selected one of them.
  RuleIds rules;
  int cases = 0;
  CaseGenerator generator;
  void (*run)(const Case&, Trial&) = nullptr;
  // Cuts in the case itself, which follow RapidCheck's shrinking; shrink.h says why.
  std::vector<Case> (*shrink)(const Case&) = shrink_anywhere;
  // False for a whole app: its hundreds of draws would use up the time for shrinking when each try is long.
  bool shrinks_draws = true;
  // It never waits on the clock, so `--cases` may raise its count as well as lower it.
  bool fast = false;
  // It starts subjects of its own, which `--attach` cannot do.
  bool launches = false;
  // It needs something of the subject that no rule demands, so a case that cannot be played is no gap.
  bool may_be_impossible = false;
  // Takes out of a case the circumstances that `rule` is about. Once a subject is known to hang in those, the
  // other rules are judged without them.
  Case (*without)(const Case&, std::string_view rule) = nullptr;
};

struct Profile {
  std::string_view name;
  // Markdown for docs/rules.md, like the texts of its rules.
  std::string_view summary;
  std::vector<Rule> rules;
  // Points on which several outcomes are legal.
  std::vector<std::string_view> open;
  std::vector<Property> properties;
};

inline std::string_view name_of(Level level) { return level == Level::kMust ? "must" : "should"; }

}  // namespace eleventh::conformance
