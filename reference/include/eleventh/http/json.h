// JSON in and out, with Boost.JSON. Apart from the other headers because it is slow to compile. Include
// <boost/json.hpp> too for parse, serialize and value_to.
//
//   app.post("/echo", [](Exchange& x) { send_json(x, {{"got", read_json(x)}}); });
#pragma once

#include <boost/json/value.hpp>

#include "eleventh/http/exchange.h"

namespace eleventh {

inline constexpr size_t kMaxJsonDepth = 64;

// Throws a 415 unless the body is labelled as JSON, which a foreign page's form cannot do, and a 400 if it is
// malformed or nested deeper than kMaxJsonDepth. Parks and throws as Request::body() does; the value counts
// against the server's body_memory until the request ends.
boost::json::value read_json(const Exchange& exchange);
// As Exchange::send, with the response's status. Bytes that are not UTF-8 become U+FFFD.
void send_json(Exchange& exchange, const boost::json::value& body);

}  // namespace eleventh
