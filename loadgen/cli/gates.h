#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loadgen/cli/arguments.h"

namespace eleventh::loadgen {

// One stated expectation, checked.
struct Gate {
  std::string text;
  bool passed = false;
};

// Throws UsageError for an expectation that a test with at most `max` users could not confirm.
void check_attainable(const Expectations& expect, int max);

// `reached` is the most that was served, for when there is no cap.
std::vector<Gate> judge_cap(const Expectations& expect, std::optional<int> cap, int reached);
std::vector<Gate> judge_run(const Expectations& expect, const RunResult& result);

}  // namespace eleventh::loadgen
