#pragma once

#include <string>
#include <vector>

#include "conformance/campaign/finding.h"

namespace eleventh::conformance {

// An app of any profile, as a few lines that a person can read.
std::vector<std::string> pseudo_code(const json::object& app);

// How many hooks, routes, executors and other steps an app has.
int count_steps(const json::value& app);

// A case as plain lines: its app, the expected beside the observed, and how to replay it.
std::vector<std::string> explain(const Finding& finding);

}  // namespace eleventh::conformance
