#pragma once

// The properties of each profile, for its rules.cpp. Those of `core` and `executors` are in lifecycle/.

#include <initializer_list>
#include <vector>

#include "conformance/engine/profile.h"

namespace eleventh::conformance {

using Properties = std::vector<Property>;

namespace threads {
Properties blocking_properties();  // Many blocked requests, and a task group.
Properties local_properties();     // Thread-locals, scoped values and exceptions in flight.
Properties cap_properties();       // The lock, the thread manager and the semaphore.
}  // namespace threads

namespace pool {
Properties exhaustion_properties();
Properties recovery_properties();
Properties borrower_properties();
Properties transaction_properties();
}  // namespace pool

namespace queue {
Properties worker_properties();
Properties retry_properties();
Properties claim_properties();
Properties model_properties();
}  // namespace queue

namespace scheduler {
Properties clock_properties();
Properties heartbeat_properties();
Properties model_properties();
}  // namespace scheduler

namespace shutdown {
Properties part_properties();
Properties in_flight_properties();
Properties phase_properties();
}  // namespace shutdown

namespace workload {
Properties thread_properties();
Properties pool_properties();
Properties stream_properties();
}  // namespace workload

Properties sse_properties();
Properties websocket_properties();
Properties lazy_properties();
Properties reload_properties();

inline Properties joined(std::initializer_list<Properties> groups) {
  Properties all;
  for (const auto& group : groups) {
    all.insert(all.end(), group.begin(), group.end());
  }
  return all;
}

inline Property launching(Property property) {
  property.launches = true;
  return property;
}

inline Property if_possible(Property property) {
  property.may_be_impossible = true;
  return property;
}

inline Property fast(Property property) {
  property.fast = true;
  return property;
}

}  // namespace eleventh::conformance
