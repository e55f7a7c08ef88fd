#pragma once

#include <boost/json/object.hpp>

#include "loadgen/cli/arguments.h"
#include "loadgen/report/render/page.h"

namespace eleventh::loadgen {

// Throws UsageError if a report could not be written, so that this is known before the test.
void check_outputs(const Arguments& arguments);

// Writes the result to the terminal and to each file that was asked for.
void publish(const Arguments& arguments, const Page& page, boost::json::object report);

}  // namespace eleventh::loadgen
