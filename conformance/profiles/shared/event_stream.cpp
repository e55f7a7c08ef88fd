#include "conformance/profiles/shared/event_stream.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "conformance/base/text.h"
#include "conformance/engine/draw.h"

namespace eleventh::conformance {

std::vector<std::string> events_in(const Response& response) {
  std::vector<std::string> events;
  std::string id;
  std::string data;
  const auto body = without_byte_order_mark(response.body);
  const auto whole_lines = body.substr(0, body.find_last_of("\r\n") + 1);
  for (const auto& line : split_lines(whole_lines)) {
    const auto field = line.substr(0, line.find(':'));
    auto value = line.substr(std::min(line.size(), field.size() + 1));
    value.erase(0, value.starts_with(' ') ? 1 : 0);
    if (field == "data") {
      data += value + '\n';
    } else if (field == "id") {
      id = value;
    } else if (line.empty() && !data.empty()) {
      data.pop_back();
      events.push_back(id + '|' + std::exchange(data, {}));
    }
  }
  return events;
}

// The format has one kind of line break, so the others arrive as that one.
std::string event_as_dispatched(std::string_view last_id, std::string_view data) {
  auto text = fmt::format("{}|{}", last_id, fmt::join(split_lines(std::string(data) + "."), "\n"));
  text.pop_back();
  return text;
}

bool is_event_stream(const Response& response) {
  const auto type = response.headers.find("CONTENT-TYPE");
  return type != response.headers.end() && upper_case(type->second).starts_with("TEXT/EVENT-STREAM");
}

json::array draw_event_data() {
  json::array pieces;
  for (int left = draw::between(1, 6); left > 0; --left) {
    pieces.emplace_back(
        draw::pick({"\n",   "\n", "\r\n",     "\r",       "\n\n",   " ",  ":",      "data: x", "id: 9",
                    "word", "é☃", "\u2028",   "\f",       "\"{}\"", "%s", "😀",     "\u0085",  "\t",
                    "\\n",  "\v", "event: x", "retry: 1", "<&>",    "0",  "\ufeff", "e\u0301"}));
  }
  return pieces;
}

}  // namespace eleventh::conformance
