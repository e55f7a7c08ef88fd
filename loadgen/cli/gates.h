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

// The gate on errors, if there is one, comes last.
std::vector<Gate> judge_run(const Expectations& expect, const RunResult& result);

}  // namespace eleventh::loadgen
