// The profile `sse`.

#include "reference/adapter/script.h"

namespace eleventh::adapter {
namespace {

EventStream& stream_of(const Frame& frame) { return **frame.exchange->get<EventStream*>(); }

}  // namespace

void add_sse(Dialect& dialect) {
  dialect.profiles.emplace_back("sse");
  dialect.actions["stream"] = [](const json::object& action, const Frame& frame) {
    const EventStreamOptions limits{.lifetime = milliseconds_at(action, "max_ms"),
                                    .max_events = static_cast<size_t>(number_at(action, "max_events"))};
    frame.exchange->events(limits, [&](EventStream& stream) {
      frame.exchange->set(&stream);
      frame.run_inner(action);
    });
  };
  dialect.actions["emit"] = [](const json::object& action, const Frame& frame) {
    EventStream& stream = stream_of(frame);
    const std::string id = action.contains("event_id") ? text_at(action, "event_id") : "";
    for (int left = number_at(action, "times"); left > 0 && stream.open(); --left) {
      stream.send({.data = action.at("data").as_string(), .id = id});
      stream.wait(milliseconds_at(action, "pause_ms"));
    }
  };
  dialect.actions["read_last_event_id"] = [](const json::object& action, const Frame& frame) {
    frame.report(action, json::string(stream_of(frame).last_event_id()));
  };
}

}  // namespace eleventh::adapter
