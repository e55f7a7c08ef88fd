#include "conformance/profiles/properties.h"

namespace eleventh::conformance {

Profile shutdown_profile() {
  using enum Level;
  return {
      .name = "shutdown",
      .summary = "Whatever has to stop with the process is registered in one place.",
      .rules =
          {{"STOP-1", kMust, "Registered parts stop newest first, once each.",
            "What started later may use what started earlier until it has stopped."},
           {"STOP-2", kMust,
            "A part that fails to stop stops none of the rest, and the caller gets the names of those "
            "that failed.",
            "One stuck worker must not leave the others running, nor go unreported."},
           {"STOP-3", kMust, "SIGTERM does the same as a call to stop.",
            "It is how a container is asked to end."},
           {"STOP-4", kMust,
            "The runtime registers its pool, server and scheduler, so a request in flight finishes, "
            "within the drain limit, and can still use the pool. Streams may be told to end.",
            "A deployment should cut off no request."},
           {"STOP-5", kShould,
            "The server first reports that it is stopping while it still serves, then after a grace "
            "period refuses new requests, and drains for a bounded time.",
            "A load balancer needs time to notice, and one stuck request must not hold up the exit."},
           {"STOP-6", kShould,
            "After SIGTERM the process ends soon after its drain limit, whatever request or part is stuck.",
            "Otherwise it is killed, with nothing said of why, and every deployment waits for that."}},
      .open = {"A refusal may be a closed port, a closed connection or an error status."},
      .properties = joined(
          {shutdown::part_properties(), shutdown::phase_properties(), shutdown::in_flight_properties()})};
}

}  // namespace eleventh::conformance
