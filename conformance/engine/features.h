#pragma once

// Single features that an adapter may declare absent. Each is the `kind` of an item or the `do` of an action.

#include <string_view>

#include "conformance/base/json.h"

namespace eleventh::conformance {

bool uses_feature(const json::value& app, std::string_view feature);
void remove_feature(json::value& app, std::string_view feature);
// Whether a rule is about the feature, and so says nothing of a framework without it.
bool rule_needs(std::string_view rule, std::string_view feature);

}  // namespace eleventh::conformance
