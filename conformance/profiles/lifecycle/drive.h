#pragma once

#include <optional>
#include <string>
#include <vector>

#include "conformance/engine/deployment.h"
#include "conformance/profiles/lifecycle/plan.h"

namespace eleventh::conformance::lifecycle {

// The symptom of a response that waits for the after hooks.
inline constexpr std::string_view kSentLate = "sent late";

// What the client of one request saw and did.
struct ClientObservation {
  struct Gate {
    const Event* event = nullptr;
    // Whether the response had begun while the request stood at this gate.
    bool answered = false;
  };

  // The length of the trace, as far as it had been read, when the request was sent.
  std::size_t sent_at = 0;
  std::vector<Gate> gates;
  Response response;
  std::string surplus;
  bool left = false;
  // The client left before the after hooks, so the runtime may cut the request short.
  bool left_early = false;
  bool ended = false;
};

// Sends the plan's requests and opens their gates one by one. Concurrent requests take turns at
// the gates; others share a connection. Returns a observation for each request that was seen
// through, which is all of them unless one hangs or goes unanswered.
std::vector<std::optional<ClientObservation>> drive(const Plan& plan, Deployment& deployment, Trial& trial);

}  // namespace eleventh::conformance::lifecycle
