#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "loadgen/client/network_client.h"
#include "loadgen/load/tally.h"

namespace eleventh::loadgen {

// One thread's part of a load.
struct LoadShare {
  int users = 1;  // With a rate, the most.
  int first_user = 1;
  int streams_per_connection = 0;
  double rate = 0;       // Requests a second, on a fixed plan. With 0, each user asks again at once.
  Instant start;         // Also the planned time of the first request.
  Instant measure_from;  // A request counts if it ends after this, or never.
  Instant end;
  Duration timeout = Duration::max();
  const std::atomic<bool>* stop = nullptr;

  // Gets what ended since its last call, and is called at the end too.
  std::function<void(std::int64_t second, Duration length, const Tally& ended)> on_second;
};

// Runs on the calling thread until the end, Ctrl-C or `stop`. Throws NoJudgement at our own limits.
Tally drive_load(NetworkClient& client, const LoadShare& share);

}  // namespace eleventh::loadgen
