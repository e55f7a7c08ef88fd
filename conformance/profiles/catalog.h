#pragma once

// The one list of rules. The suite, its reports, docs/rules.md and the tests all read it from here.

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/engine/profile.h"

namespace eleventh::conformance {

const std::vector<Profile>& profiles();

// Null if there is none.
const Rule* find_rule(std::string_view id);
const Property* find_property(std::string_view name);
// Throws std::logic_error if there is no such rule.
const Profile& profile_of(std::string_view rule);

// The rules whose id or profile matches a glob of `include` (all, if it is empty) and none of
// `exclude`, in any letter case. Throws UsageError for a glob that matches nothing.
std::set<std::string_view> select_rules(const std::vector<std::string>& include,
                                        const std::vector<std::string>& exclude);

// The number of cases for each property that a word of `--cases` is about: N for all, or GLOB=N for those
// whose name matches. A later word overrides an earlier one. Throws UsageError.
std::map<std::string_view, int> count_cases(const std::vector<std::string>& words);

}  // namespace eleventh::conformance
