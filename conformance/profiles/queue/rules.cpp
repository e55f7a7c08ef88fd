#include "conformance/profiles/properties.h"

namespace eleventh::conformance {

Profile queue_profile() {
  using enum Level;
  return {
      .name = "queue",
      .summary = "A durable message queue in PostgreSQL, shared by any number of processes.",
      .rules =
          {{"MQ-1", kMust,
            "Each message type has its own number of virtual-thread workers: never more at once, that many "
            "under backlog, whatever other types do.",
            "The number protects what the type calls, and a flood of exports must not delay the mail.", true},
           {"MQ-2", kShould, "Enqueueing joins the caller's transaction.",
            "Otherwise a worker looks for an order that is not there yet, or never will be."},
           {"MQ-3", kShould,
            "Across processes, one worker claims a message. One whose worker died runs again.",
            "Adding a process must not send each mail twice, nor losing one lose any."},
           {"MQ-4", kShould,
            "A failure is retried with growing delay up to a limit, then kept as dead. The worker lives on.",
            "Quick retries prolong an outage, and a message that crashes its process would do so for ever."},
           {"MQ-5", kShould,
            "A late worker cannot overwrite the outcome of a message that was claimed again.",
            "A process that was only paused comes back, with news that is out of date."},
           {"MQ-6", kShould, "Idle workers leave the pool to the app: together they keep one slot at most.",
            "Workers that each wait on a connection of their own fill the pool while doing nothing."},
           {"MQ-7", kShould, "A message that kills its process takes no other message with it to the dead.",
            "Otherwise each bad message costs as many good ones as there are workers."}},
      .open = {"The order in which messages start, and whether a process claims some ahead of its workers.",
               "How the delay grows, jitter included, if none is under half of `retry_ms` and the third is "
               "at least twice it.",
               "Whether a job that outlasts `stale_ms` in a live process keeps its claim.",
               "A dead worker's message may get one attempt more than a failing one."},
      .properties = joined({queue::worker_properties(), queue::retry_properties(), queue::claim_properties(),
                            queue::model_properties()})};
}

}  // namespace eleventh::conformance
