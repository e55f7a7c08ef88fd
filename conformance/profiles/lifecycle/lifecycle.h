#pragma once

// The properties of the profiles `core` and `executors`: generate a whole app, drive requests
// through it, and judge each request's trace and response against the model.

#include <vector>

#include "conformance/engine/profile.h"

namespace eleventh::conformance::lifecycle {

Case generate_core(Random& random);
Case generate_executors(Random& random);
Case generate_slow_client(Random& random);

std::vector<Case> shrink(const Case& input);

void run(const Case& input, Trial& trial);

}  // namespace eleventh::conformance::lifecycle
