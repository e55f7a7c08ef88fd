#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "loadgen/base/clock.h"

namespace eleventh::loadgen {

// How far a response has come. SSE comments, WebSocket pings and blank padding are not data.
enum class Milestone : std::uint8_t { kNone, kHeaders, kFirstData, kCompletion };

enum class VisitState : std::uint8_t {
  kWaiting,  // Short of its milestone, with no error.
  kServed,   // Past its milestone, and still there.
  kEnded,    // Served, and then the response or the connection ended.
  kRefused,  // An error came in place of its milestone.
  kLeft,     // The client hung up.
};

// What one user saw, and when.
struct Trace {
  int user = 0;
  int status = 0;
  VisitState state = VisitState::kWaiting;
  bool messages = false;  // The response is an event stream or a WebSocket.
  Instant started;
  std::optional<Instant> connected;
  std::optional<Instant> headers;
  std::optional<Instant> first_data;
  std::optional<Instant> last_data;
  std::optional<Instant> completed;
  std::optional<Instant> served;
  std::optional<Instant> gone;
  std::uint64_t deliveries = 0;  // Reads that brought data.
  std::uint64_t body_bytes = 0;
  std::string failure;

  // The time that reaching `milestone` took.
  [[nodiscard]] std::optional<Duration> time_to(Milestone milestone) const {
    std::optional<Instant> at = connected;
    if (milestone == Milestone::kHeaders) {
      at = headers;
    } else if (milestone == Milestone::kFirstData) {
      at = first_data;
    } else if (milestone == Milestone::kCompletion) {
      at = completed;
    }
    return at ? std::optional(*at - started) : std::nullopt;
  }

  [[nodiscard]] Milestone furthest() const {
    if (completed || first_data) {
      return completed ? Milestone::kCompletion : Milestone::kFirstData;
    }
    return headers ? Milestone::kHeaders : Milestone::kNone;
  }

  // How long the user went unserved.
  [[nodiscard]] Duration wait(Instant now) const { return served.value_or(gone.value_or(now)) - started; }
};

}  // namespace eleventh::loadgen
