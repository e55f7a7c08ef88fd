#include "conformance/profiles/properties.h"

namespace eleventh::conformance {

Profile websocket_profile() {
  using enum Level;
  return {
      .name = "websocket",
      .summary = "A WebSocket's messages are handled in blocking style, like a series of requests.",
      .rules = {{"WS-1", kMust,
                 "Each connection has one thread: its messages are handled in order, and a blocked one holds "
                 "up no other connection.",
                 "A conversation needs no locks of its own, and a slow one costs only its own user.", true},
                {"WS-2", kShould, "Each message has its own context, closed when its handler ends.",
                 "What one message leaves open would otherwise be held for as long as the tab is."},
                {"WS-3", kShould, "onRequest and the before hooks guard the upgrade.",
                 "A socket under a guarded block must not be a way around the login."}},
      .open = {"Whether a connection's thread is the one that ran its upgrade.",
               "Whether a connection goes on after a handler has thrown.",
               "When the upgrade's after hooks and onComplete run."},
      .properties = websocket_properties()};
}

}  // namespace eleventh::conformance
