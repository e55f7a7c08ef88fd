#pragma once

#include <map>
#include <string>
#include <vector>

#include "conformance/profiles/shared/cluster.h"

namespace eleventh::conformance::queue {

// An app with a queue. A message's payload is the id of the step that handles it.
struct QueueApp {
  // Adds the step `message`, and returns the action that enqueues it.
  json::object add(std::string_view type, const std::string& message, Objects actions = {});
  // It has a route "dead-TYPE" for each type, which counts its dead messages.
  json::object build() const;

  const Cluster& cluster;
  // The number of workers, by type.
  std::map<std::string, int> threads;
  int retries = 3;
  Duration retry_delay{10};
  Duration stale = kNeverStale;
  Objects steps = {};
  Objects routes = {};
};

// A queue that delivers nothing breaks MQ-1, whichever rule was being tried.
inline constexpr std::string_view kUndelivered = "undelivered";

}  // namespace eleventh::conformance::queue
