// One client's socket, with its buffers and the request that it is on.
//
// Output is written at once, without a trip through the reactor, unless more is about to follow: the next
// pipelined response, or more of a streamed body. Then it is gathered, and goes out before the thread parks.
#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "eleventh/http/request.h"
#include "eleventh/http/server.h"
#include "eleventh/threads/tcp_socket.h"
#include "http/body_reader.h"
#include "http/departure.h"
#include "http/input_buffer.h"
#include "http/request_id.h"
#include "threads/thread.h"

namespace eleventh::detail {

// What a server's connections need to know of it.
struct ServerStatus {
  enum class Phase { serving, grace, draining };

  bool streams_must_end() const { return phase == Phase::draining || paused; }

  ServerOptions options;
  std::atomic<Phase> phase = Phase::serving;
  std::atomic<bool> paused = false;
  mutable BodyBudget budget{options.body_memory};
};

// For one thread at a time. Whatever writes throws ClientGone, from the first failure on.
class Connection final : public ParkHook {
 public:
  Connection(const ServerStatus& status, int descriptor)
      : server(status), socket(descriptor), departure(descriptor) {}

  // Reads what has arrived: nothing if that is nothing, 0 at the end of the input. Never parks.
  std::optional<size_t> try_receive();
  // Sends what is gathered, and parks for more. False at the end of the input; throws TimedOut.
  bool receive(Deadline deadline);

  // Sends `output`, then `tail`. May park.
  void flush(std::string_view tail = {});
  // The same, but small amounts may stay in `output`.
  void flush_soon(std::string_view tail = {});
  // Sends what the socket takes at once; never throws.
  void try_flush() noexcept;
  bool broken() const { return broken_; }
  bool reusable() const { return keep_alive && !body_open && !broken_; }
  // Frees the memory that a busy connection keeps for speed, before a long wait.
  void shrink();

  // Lets the client read the last response before the close, which would destroy it if input is unread.
  void linger() noexcept;

  Deadline before_park() noexcept override;

  const ServerStatus& server;
  TcpSocket socket;
  Departure departure;
  InputBuffer input;
  std::string output;

  // The current request, and what it says about the response's framing.
  Request request;
  std::unique_ptr<BodyReader> body;  // Null if it has none.
  RequestId request_id{request};
  std::string_view activity;
  Deadline started_at;
  size_t body_bytes_sent = 0;
  bool http11 = true;
  bool head_only = false;
  bool keep_alive = true;
  bool body_open = false;       // A streamed body has begun and not ended.
  bool client_is_done = false;  // It asked for the close itself, so no more input will come.

 private:
  bool flushing_ = false;
  bool broken_ = false;
};

}  // namespace eleventh::detail
