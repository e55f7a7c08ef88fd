#include <utility>

#include "conformance/profiles/jobs/queue_app.h"

namespace eleventh::conformance {
namespace jobs {

json::object QueueApp::enqueue(std::string_view type, std::string_view message) const {
  return action("enqueue", {{"type", cluster.name_of(type)}, {"payload", message}});
}

json::object QueueApp::add(std::string_view type, const std::string& message, Objects actions) {
  steps.push_back(step(message, std::move(actions)));
  return enqueue(type, message);
}

json::object QueueApp::build() const {
  auto items = routes;
  json::object counts;
  for (const auto& [type, count] : threads) {
    counts[cluster.name_of(type)] = count;
    items.push_back(
        route("dead-" + type, {action("count_dead", {{"type", cluster.name_of(type)}, {"name", "dead"}})}));
  }
  json::object settings;
  settings["queue"] = json::object{{"threads", counts},
                                   {"retries", retries},
                                   {"retry_ms", retry_delay.count()},
                                   {"stale_ms", stale.count()},
                                   {"poll_ms", 10}};
  settings["steps"] = array_of(steps);
  return app_of(std::move(items), std::move(settings));
}

}  // namespace jobs

Profile queue_profile() {
  using enum Level;
  Profile profile{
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
            "Workers that each wait on a connection of their own fill the pool while doing nothing."}},
      .open = {"The order in which messages start, and whether a process claims some ahead of its workers.",
               "How the delay grows, jitter included, if none is under half of `retry_ms` and the third is "
               "at least twice it.",
               "Whether a job that outlasts `stale_ms` in a live process keeps its claim.",
               "A dead worker's message may get one attempt more than a failing one."}};
  for (const auto& some : {jobs::worker_properties(), jobs::retry_properties(), jobs::claim_properties()}) {
    profile.properties.insert(profile.properties.end(), some.begin(), some.end());
  }
  return profile;
}

}  // namespace eleventh::conformance
