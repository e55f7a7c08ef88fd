#pragma once

#include <functional>
#include <vector>

#include "loadgen/cap/cause/cause.h"

namespace eleventh::loadgen::cap {

// One experiment, and what follows from it.
struct Test {
  Record record;
  Conclusion conclusion;

  [[nodiscard]] const Verdict& verdict() const { return conclusion.verdict; }
};

struct Check {
  std::vector<Test> tests;    // In the order that they ran. The first is of the mode `hold`.
  std::size_t decisive = 0;   // The first with a finding, or else the one that says most.
  std::vector<Mode> skipped;  // They would have fitted, but were not allowed.
};

// Runs `hold`, and then the other modes that fit what a lone user got, mildest first, until one finds a
// limit. `plan.deadline` is for all of them together.
Check run_check(const Plan& plan, bool may_wedge, const std::function<Test(const Plan&)>& run_test);

}  // namespace eleventh::loadgen::cap
