#pragma once

#include <boost/json/value.hpp>
#include <string_view>

namespace eleventh::detail {

// As boost::json::parse, but a fraction becomes the nearest double. Boost 1.81's own is often a neighbour of
// that.
boost::json::value parse_json(std::string_view text, size_t max_depth, boost::system::error_code& error,
                              boost::json::storage_ptr storage = {});

}  // namespace eleventh::detail
