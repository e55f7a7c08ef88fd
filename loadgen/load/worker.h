#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "loadgen/client/target.h"
#include "loadgen/load/tally.h"

namespace eleventh::loadgen {

// One thread's part of a load.
struct Workload {
  int connections = 1;
  int first_user = 1;
  double rate = 0;       // Requests a second, on a fixed plan. With 0, each user asks again at once.
  Instant start;         // Also the planned time of the first request.
  Instant measure_from;  // A request counts if it ends after this, or never.
  Instant end;
  Duration timeout = Duration::max();
  Duration drain{};     // How long requests in flight at the end may take to finish.
  bool redial = false;  // Repeat a dropped SYN at once, so that a short listen queue is no limit.
  const std::atomic<bool>* stop = nullptr;

  // Both may be empty. on_second() gets what ended since its last call, and is called at the end too.
  std::function<void(std::int64_t second, Duration length, const Tally& ended)> on_second;
  std::function<void(Instant now)> on_success;
};

// Runs on the calling thread until the end, Ctrl-C or `stop`. Throws NoJudgement at our own limits.
Tally run_workload(const Target& target, const Workload& workload);

// Sends one request and returns how long it took, or `longest` if it has not ended by then.
// Throws NoJudgement if it shows that load would be pointless.
Duration send_trial(const Target& target, Duration longest);

}  // namespace eleventh::loadgen
