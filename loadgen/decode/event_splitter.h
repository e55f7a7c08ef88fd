#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

namespace eleventh::loadgen {

// One server-sent event, line of JSON, or gRPC or WebSocket message.
struct Event {
  std::string_view data;  // Cut at kLongestKeptMessage.
  std::size_t size = 0;   // On the wire, once decompressed.
  bool is_error = false;  // A server-sent event named "error".
};

// Finds the events in a body that is split anywhere, in bounded memory.
class EventSplitter {
 public:
  class Sink {
   public:
    virtual void on_event(const Event& event) = 0;
    virtual void on_filler(std::size_t size) = 0;  // A comment, a blank line or a block with no data.

   protected:
    ~Sink() = default;
  };

  // Null unless the Content-Type is that of server-sent events, line-delimited JSON or gRPC.
  static std::unique_ptr<EventSplitter> create(std::string_view content_type, Sink& sink);

  EventSplitter() = default;
  EventSplitter(const EventSplitter&) = delete;
  EventSplitter& operator=(const EventSplitter&) = delete;
  virtual ~EventSplitter() = default;

  virtual void feed(std::string_view bytes) = 0;
  virtual void feed_end() {}
};

}  // namespace eleventh::loadgen
