#include "conformance/profiles/properties.h"

namespace eleventh::conformance {

Profile threads_profile() {
  using enum Level;
  return {
      .name = "threads",
      .summary =
          "Each request has a thread of its own and may block. Where a number has to be capped, a thread "
          "manager or a semaphore does it.",
      .rules = {{"CTX-3", kMust,
                 "All stages of a request run on one thread, which no concurrent request shares.",
                 "Locks, thread-locals and stack traces then mean what they do in plain blocking code.",
                 true},
                {"THREAD-1", kMust,
                 "Blocked requests hold up no other: with 1,000 waiting at a gate, one more is served.",
                 "Threads are not the limit; that is the point of the model."},
                {"THREAD-2", kMust,
                 "The runtime's lock excludes, is re-entrant, and blocking on it or under it leaves the "
                 "carrier free.",
                 "A lock that pins its carrier lets a few waiters stop the whole server."},
                {"THREAD-3", kMust,
                 "A thread-local belongs to one virtual thread. A scoped value is seen down the call tree, "
                 "nests, and is gone outside its scope.",
                 "State kept on the carrier is shared by every request that runs on it."},
                {"THREAD-4", kMust,
                 "A task group gives each task its own thread, waits for all on leaving, and hands back each "
                 "result or failure.",
                 "A fan-out takes as long as its slowest call, and leaves nothing running behind it.", true},
                {"THREAD-5", kShould,
                 "An exception being handled is still the same one after blocking in the handler.",
                 "Some languages keep it on the carrier, where another request's handler replaces it."},
                {"CAP-1", kMust,
                 "A thread manager of size n runs at most n tasks at once, and n when it has enough.",
                 "The cap protects what the tasks call, and should not waste what it allows."},
                {"CAP-2", kMust,
                 "A thread manager starts each task's thread at once and takes the permit inside it: "
                 "submitting never blocks, and waiting threads exist.",
                 "A request that hands off work is not held up by the backlog.", true},
                {"CAP-3", kMust, "A task that throws returns its permit, and every task runs in the end.",
                 "Otherwise n failures stop the manager for good."},
                {"CAP-4", kMust,
                 "A semaphore of n (a bulkhead) admits at most n callers, and loses no permit to an "
                 "exception or a timeout.",
                 "With no thread pool to limit them, it is all that stands between a burst and a fragile "
                 "service."}},
      .open = {"The order in which waiters get a permit or a lock.",
               "A task of a group fails: the others may be interrupted."},
      .properties = joined({threads::blocking_properties(), threads::local_properties(),
                            threads::cap_properties(), workload::thread_properties()})};
}

}  // namespace eleventh::conformance
