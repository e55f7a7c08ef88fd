#pragma once

#include <string>

#include "loadgen/client/observation.h"

// What to make of a lone user's failure, before any load.
namespace eleventh::loadgen {

// Whether the request or the scenario is at fault, so that a test would be pointless. What a loaded
// or broken service answers, such as a 500 or a 429, is not.
bool is_request_wrong(const Observation& failure);

// The step if it is setup, the reason, what to do about it, and the start of the reply.
std::string describe_failure(const Observation& failure);

}  // namespace eleventh::loadgen
