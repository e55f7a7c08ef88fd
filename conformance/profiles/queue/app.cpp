#include "conformance/profiles/queue/app.h"

#include <utility>

namespace eleventh::conformance::queue {

json::object QueueApp::add(std::string_view type, const std::string& message, Objects actions) {
  steps.push_back(step(message, std::move(actions)));
  return action("enqueue", {{"type", cluster.name_of(type)}, {"payload", message}});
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

}  // namespace eleventh::conformance::queue
