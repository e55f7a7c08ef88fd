#pragma once

// The properties of the profiles `core` and `executors`: generate a whole app, drive requests
// through it, and judge each request's trace and response against the model.

#include <vector>

#include "conformance/engine/profile.h"

namespace eleventh::conformance::lifecycle {

Case generate_core();
Case generate_executors();
Case generate_endurance(bool executors);
Case generate_pipelined();
Case generate_slow_client();
// Any app, with its sends too large for the sockets' buffers.
Case generate_large_sends(bool executors);

std::vector<Case> shrink(const Case& input);

// One that plays, judges and shrinks the cases of a generator above.
Property property_of(std::string_view name, RuleIds rules, int cases, CaseGenerator generator);

// Targets that a router may or may not take for a guarded route's.
Case generate_targets();
void run_targets(const Case& input, Trial& trial);

}  // namespace eleventh::conformance::lifecycle
