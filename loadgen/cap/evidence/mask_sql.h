#pragma once

#include <string>
#include <string_view>

namespace eleventh::loadgen::cap {

// The start of a query on one line, without its comments and with a question mark for each literal but a
// single digit. Literals may be secrets. The server cuts a long query off, so the last one may lack its end.
std::string mask_sql(std::string_view query);

}  // namespace eleventh::loadgen::cap
