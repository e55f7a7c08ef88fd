#pragma once

#include "loadgen/stall/experiment.h"

namespace eleventh::loadgen {

// For responses that end by themselves after a steady time: a cap of n serves simultaneous users
// in waves of n. Returns false, with no verdict, if users were slowed but in no such pattern.
bool count_waves(Experiment& experiment);

}  // namespace eleventh::loadgen
