// Server-sent events, on the request's own thread.
//
//   exchange.events([&](EventStream& stream) {
//     do stream.send({.data = progress(), .id = version()});
//     while (stream.wait(1s));
//   });
//
// A stream ends when its client leaves or stops reading, at its limit of time or events, or when the server
// stops. Its thread is then cancelled, so a handler that is parked on anything lets go of what it holds; that
// cancellation ends with events(). Keep-alive comments go out whatever the handler is waiting for.
#pragma once

#include <chrono>
#include <cstddef>
#include <string_view>

#include "eleventh/threads/time.h"

namespace eleventh {

// Zero turns each off.
struct EventStreamOptions {
  Duration lifetime = std::chrono::minutes(5);
  size_t max_events = 0;
  Duration retry = std::chrono::seconds(3);        // How long the client should wait before it reconnects.
  Duration keep_alive = std::chrono::seconds(15);  // The longest silence.
};

struct ServerSentEvent {
  std::string_view data;  // May hold line breaks, which all arrive as "\n".
  std::string_view type;
  std::string_view id;
};

// Valid until the function that it was given to returns.
class EventStream {
 public:
  // Any thread. Parks while the client is slow, up to the write timeout. A cancellation point, so once the
  // stream has ended it throws on the stream's own thread, and returns false on others. Throws
  // std::invalid_argument if `type` or `id` holds a line break or a NUL.
  virtual bool send(const ServerSentEvent& event) = 0;
  bool send(std::string_view data) { return send(ServerSentEvent{data}); }

  // The stream's own thread. Parks for `duration` or until the stream ends; returns open().
  virtual bool wait(Duration duration = kForever) = 0;
  // Any thread.
  virtual bool open() const = 0;
  // From a client that reconnects; otherwise empty.
  virtual std::string_view last_event_id() const = 0;

 protected:
  ~EventStream() = default;
};

}  // namespace eleventh
