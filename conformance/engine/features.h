#pragma once

// Single features that an adapter may declare absent. Each is the `kind` of an item or the `do` of an action;
// or ACTION.FIELD, for the action with that field; or ACTION.nested, for one inside another of its kind; or
// route.METHOD. `server_as_part` is in no app: only the shutdown's timeline asks for it.

#include <string_view>

#include "conformance/base/json.h"

namespace eleventh::conformance {

bool uses_feature(const json::value& app, std::string_view feature);
// Of the fields it drops only `throw.status`: a case means something else without any other.
void remove_feature(json::value& app, std::string_view feature);
// Whether a rule is about the feature, and so says nothing of a framework without it.
bool rule_needs(std::string_view rule, std::string_view feature);

}  // namespace eleventh::conformance
