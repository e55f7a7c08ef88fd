#pragma once

#include "loadgen/load/sweep.h"
#include "loadgen/stall/stall.h"

namespace eleventh::loadgen {

// If any is set, they alone decide between kPassed and kFinding.
struct CapExpectations {
  int cap = 0;
  int min_cap = 0;
};

// The options of the commands that look for a cap.
struct CapArguments {
  StallOptions stall;  // Both lack their request.
  SweepOptions sweep;
  CapExpectations expect;
  bool yes = false;
};

}  // namespace eleventh::loadgen
