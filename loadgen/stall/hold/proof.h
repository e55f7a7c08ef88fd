#pragma once

#include <optional>

#include "loadgen/stall/experiment.h"

namespace eleventh::loadgen {

// What follows once `level` users are in and someone is kept out. The first two return the cap, or nothing
// if more users than that are served after all.

// A holder leaves, which should let the waiter in. Then more come, and should be kept out in their turn.
std::optional<int> prove(Experiment& experiment, int level);

// The newest users leave until the probe is served. Some of them may have been waiters themselves, so the
// climb is then repeated with care.
std::optional<int> prove_with_probe(Experiment& experiment, int level);

// All leave. Whether as many are then served again in time.
bool recovers(Experiment& experiment, int cap, bool by_probe, Instant deadline);

}  // namespace eleventh::loadgen
