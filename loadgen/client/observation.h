#pragma once

#include <cstdint>
#include <string>

#include "loadgen/base/clock.h"
#include "loadgen/base/failure.h"

namespace eleventh::loadgen {

using UserId = std::uint32_t;

// One thing that happened to one user. Each step of a user gives, in this order:
//
//   kBegan [kConnected] [kReady] [kQueued] [kHeaders] {kData | kFiller} (kEnd | kFailure)
//
// A step that goes on with an open stream has no kHeaders, and a redirect repeats the middle part.
// kFailure in any step, or kEnd in the measured one, is the end of the scenario.
struct Observation {
  enum class Kind : std::uint8_t {
    kBegan,      // The step's clock starts.
    kConnected,  // A new connection is up, TLS included. Reusing one gives none.
    kReady,      // A withheld user waits for Client::release(), which gives a new kBegan.
    kQueued,     // Not sent yet: its HTTP/2 connection carries all the streams that the server allows.
    kResent,     // The server cannot have acted on the request, so it goes out again.
    kHeaders,    // Of any status. After one that is no success, only kFailure follows.
    kData,       // One event or message, or a read of any other body. With `expect`, one that matches.
    kFiller,     // No data: a comment, a ping, blank padding, a heartbeat, or what `expect` rejects.
    kEnd,
    kFailure,
    kClosed,  // After the measured step's kEnd, the server closed the user's idle connection.
  };

  Instant at;
  UserId user = 0;
  Kind kind = Kind::kBegan;
  Failure failure = Failure::kNone;
  bool measured = true;  // The step is the scenario's last. The others are setup.
  bool stream = false;   // From kHeaders on: the reply is events or messages.
  int step = 0;          // From 0.
  int status = 0;        // From kHeaders on.

  std::uint16_t local_port = 0;    // kConnected.
  std::uint32_t stream_limit = 0;  // kQueued.
  std::uint64_t bytes = 0;         // kData, kFiller. In kHeaders the Content-Length, or 0.
  std::uint32_t retry_after = 0;   // kHeaders: the seconds in Retry-After, or 0.
  std::uint64_t digest = 0;        // kData of a stream: equal for equal messages.

  // kFailure. Both are printable and hold no credential.
  std::string reason;  // Alike for like failures: "HTTP 503", "connection refused".
  std::string reply;   // The start of the body, or where a redirect leads.
};

}  // namespace eleventh::loadgen
