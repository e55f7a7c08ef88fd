// The workloads of `threads`, `pool` and `sse`. Each is about one profile, and has some of the others in it.

#include "conformance/profiles/properties.h"

#include "conformance/profiles/workload/generate.h"

namespace eleventh::conformance::workload {

Properties thread_properties() {
  const RuleIds rules{"THREAD-2", "THREAD-3", "THREAD-4", "THREAD-5", "CAP-1", "CAP-2", "CAP-3", "CAP-4"};
  const auto settings = [] {
    return draw_settings({thread_features(), request_features(), pool_features(4), stream_features(12)});
  };
  return {property_of("threads-workload", rules, 400, settings),
          property_of("threads-crowds", {"CAP-1", "CAP-4"}, 12, settings, crowd_command_kinds())};
}

Properties pool_properties() {
  const RuleIds rules{"POOL-1", "POOL-2", "POOL-3", "POOL-4", "POOL-5", "POOL-6",
                      "POOL-7", "POOL-8", "TX-1",   "TX-2",   "TX-3"};
  const auto settings = [] {
    return draw_settings({pool_features(), request_features(), thread_features(15), stream_features(20)});
  };
  // Most pools break these two, so they are kept from the cases of the other rules.
  const auto with_state = [] {
    auto made =
        draw_settings({{{"setting", 60, 2}, {"advisory", 60, 2}, {"temporary", 60, 2}, {"botch", 40, 2}},
                       {{"inspect", 100, 2}, {"transaction", 100, 4}},
                       pool_features(60),
                       request_features()});
    made["inspects_sessions"] = true;
    return made;
  };
  const auto with_departures = [=] {
    auto made = settings();
    made["waiters_give_up"] = true;
    made["size"] = 1;
    made.erase("acquire_timeout");
    return made;
  };
  auto departures = command_kinds();
  std::ranges::find(departures, "depart", &CommandKind::name)->weight *= 4;
  return {property_of("pool-workload", rules, 300, settings),
          property_of("pool-crowds", {"POOL-6"}, 6, settings, crowd_command_kinds()),
          property_of("session-workload", {"POOL-9"}, 70, with_state),
          property_of("departure-workload", {"POOL-10"}, 70, with_departures, departures)};
}

Properties stream_properties() {
  const auto settings = [] {
    return draw_settings(
        {stream_features(), request_features(), thread_features(15),
         draw::percent(30) ? Features{{"transaction", 80, 2}, {"cursor", 40}, {"write", 40}} : Features{}});
  };
  const RuleIds rules{"SSE-1", "SSE-2", "SSE-3", "SSE-4"};
  return {property_of("stream-workload", rules, 200, settings),
          property_of("stream-crowds", {"SSE-1"}, 3, settings, crowd_command_kinds())};
}

}  // namespace eleventh::conformance::workload
