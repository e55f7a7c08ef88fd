#pragma once

#include <string>

namespace eleventh::conformance {

// One line for each rule: its id, profile, level and text.
std::string rule_list();

// The page docs/rules.md.
std::string rules_page();

}  // namespace eleventh::conformance
