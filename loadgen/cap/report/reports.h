#pragma once

#include <boost/json/object.hpp>
#include <string>

#include "loadgen/cap/check.h"
#include "loadgen/report/render/page.h"

namespace eleventh::loadgen::cap {

// What was tested. The URLs are masked.
struct Subject {
  std::string url;
  std::string control_url;  // Empty if none was given.
};

Page stall_page(const Subject& subject, const Test& test);
Page check_page(const Subject& subject, const Check& check);
Page sweep_page(const Subject& subject, const Test& test);

boost::json::object stall_json(const Subject& subject, const Test& test);
boost::json::object check_json(const Subject& subject, const Check& check);
boost::json::object sweep_json(const Subject& subject, const Test& test);

// Parts that those share.
void add_findings(Page& page, const Test& test);
void add_findings(boost::json::object& report, const Test& test);
std::vector<Chart> pace_charts(const Test& test);
// The longest round of each size, by rising size.
std::vector<const Round*> steps_of(const Record& record);

}  // namespace eleventh::loadgen::cap
