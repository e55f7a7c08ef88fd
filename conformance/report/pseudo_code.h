#pragma once

#include <string>
#include <vector>

#include "conformance/base/json.h"

namespace eleventh::conformance {

// An app of any profile, as a few lines that a person can read.
std::vector<std::string> pseudo_code(const json::object& app);

// How many hooks, routes, executors and other steps an app has.
int count_steps(const json::value& app);

}  // namespace eleventh::conformance
