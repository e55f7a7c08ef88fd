#pragma once

#include <optional>
#include <string>

#include "loadgen/cap/plan.h"

namespace eleventh::loadgen {

// If any is set, they alone decide between kPassed and kFinding.
struct CapExpectations {
  int cap = 0;
  int min_cap = 0;
};

// The options of the commands that look for a cap.
struct CapArguments {
  cap::Plan plan;  // What was typed of it.
  std::optional<Duration> deadline;
  Duration sweep_step = 800ms;
  std::string probe;
  std::string control;
  std::string database;
  std::string metrics;
  int pid = 0;
  CapExpectations expect;
  bool yes = false;
};

}  // namespace eleventh::loadgen
