// The names and sentences that the page and the JSON share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "loadgen/cap/check.h"
#include "loadgen/report/render/page.h"

namespace eleventh::loadgen::cap {

std::string_view name_of(Mode mode);
std::string_view name_of(Finding finding);
std::string_view name_of(Resource resource);
std::string_view name_of(Aftermath aftermath);
// Empty short of the headers.
std::string_view name_of(Milestone milestone, const Baseline& baseline);

std::string headline_of(const Test& test);

// The hops from the users to the limit, and on from there along the busiest connections.
std::vector<Station> stations_of(const Conclusion& conclusion);

// What each line of evidence says, under its label. `control_url` is empty if none was given.
std::vector<Row> evidence_of(const Test& test, const std::string& control_url);

}  // namespace eleventh::loadgen::cap
