#pragma once

#include <vector>

#include "conformance/engine/profile.h"

namespace eleventh::conformance::threads {

// Many blocked requests, and a task group.
std::vector<Property> blocking_properties();
// Thread-locals, scoped values and exceptions in flight.
std::vector<Property> local_properties();
// The lock, the thread manager and the semaphore.
std::vector<Property> cap_properties();

}  // namespace eleventh::conformance::threads
