#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "conformance/base/json.h"
#include "conformance/subject/client.h"

namespace eleventh::conformance {

// The events that a browser would have dispatched, each as "ID|DATA".
std::vector<std::string> events_in(const Response& response);
// What events_in() should give for an event with this data, once `last_id` is the latest id of its stream.
std::string event_as_dispatched(std::string_view last_id, std::string_view data);
bool is_event_stream(const Response& response);
// A few pieces of text of the kinds that encoders get wrong. It uses draw.h.
json::array draw_event_data();

}  // namespace eleventh::conformance
