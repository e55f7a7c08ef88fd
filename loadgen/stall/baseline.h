#pragma once

#include "loadgen/stall/experiment.h"

namespace eleventh::loadgen {

// Sends the trial request and learns the milestone from it. That user stays, as user 1: if it left, a server
// that notices late would have one slot fewer. Throws NoJudgement if a test would prove nothing.
Baseline take_baseline(Experiment& experiment);

// Makes user 1's time to `milestone` the baseline.
Baseline adopt_baseline(Experiment& experiment, Milestone milestone);

}  // namespace eleventh::loadgen
