#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>

#include "eleventh/http/event_stream.h"

namespace eleventh::detail {

// The wire form of one event. No field's text can start another field or event.
inline std::string format_event(const ServerSentEvent& event) {
  std::string text;
  text.reserve(event.data.size() + event.type.size() + event.id.size() + 24);
  for (const auto& [field, value] : {std::pair("event: ", event.type), std::pair("id: ", event.id)}) {
    if (value.find_first_of(std::string_view("\r\n\0", 3)) != std::string_view::npos) {
      throw std::invalid_argument("an event's type and id cannot hold a line break or a NUL");
    }
    if (!value.empty()) text.append(field).append(value).append("\n");
  }
  const char* const end = event.data.data() + event.data.size();
  for (const char* line = event.data.data();;) {
    const char* stop = std::find_if(line, end, [](char byte) { return byte == '\n' || byte == '\r'; });
    text.append("data: ").append(line, stop).append("\n");
    if (stop == end) return std::move(text += "\n");
    line = stop + (*stop == '\r' && stop + 1 != end && stop[1] == '\n' ? 2 : 1);
  }
}

}  // namespace eleventh::detail
