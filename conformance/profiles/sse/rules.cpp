#include "conformance/profiles/properties.h"

namespace eleventh::conformance {

Profile sse_profile() {
  using enum Level;
  return {
      .name = "sse",
      .summary = "Server-sent events are written by a handler that blocks on its request's thread.",
      .rules = {{"SSE-1", kMust,
                 "A stream keeps its request's thread. After hooks and onComplete wait for its end.",
                 "The handler can use the request's context and resources for as long as it streams.", true},
                {"SSE-2", kShould,
                 "Events reach the client in order, as they are sent, and intact, line breaks in the data "
                 "included.",
                 "A buffered event is late, and an unescaped line break lets data forge other events."},
                {"SSE-3", kShould,
                 "A stream ends at its limit of time or events, and a reconnect's `Last-Event-ID` reaches "
                 "the handler.",
                 "Finite streams that resume are what keeps a listener from holding anything for ever."},
                {"SSE-4", kShould, "A client that leaves ends the stream, and so frees what it held.",
                 "Otherwise each closed tab costs a thread, and perhaps a slot of the pool."}},
      .open = {"Comments, `retry` fields and event types on the stream.",
               "A departed client may be noticed only a few events later."},
      .properties = joined({sse_properties(), workload::stream_properties()})};
}

}  // namespace eleventh::conformance
