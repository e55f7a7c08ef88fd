#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loadgen/base/progress.h"
#include "loadgen/load/server_cpu.h"
#include "loadgen/load/tally.h"
#include "loadgen/request/request.h"

namespace eleventh::loadgen {

struct SweepOptions {
  Request request;
  int max = 1024;
  Duration step = 800ms;  // The least time for which each concurrency is measured.
  Duration timeout = 10s;
};

struct Step {
  int users = 0;
  double ok_per_second = 0;
  Tally tally;
  std::optional<ServerCpu::Use> cpu;
};

// Why throughput stopped growing.
enum class Bottleneck : std::uint8_t { kNone, kCap, kServerCpu, kGenerator, kUnknown };

struct SweepResult {
  std::string url;  // Masked.
  std::optional<int> cap;
  Bottleneck bottleneck = Bottleneck::kNone;
  std::optional<Step> plateau;  // The step that stands for the flat part.
  Duration service_time{};      // Mean latency below the knee.
  std::vector<Step> steps;      // By rising number of users.
  std::optional<int> collapsed_at;
  bool interrupted = false;
};

// Ctrl-C ends it early, with the steps so far and no cap. Throws UsageError or NoJudgement.
SweepResult sweep_load(const SweepOptions& options, Progress& progress);

}  // namespace eleventh::loadgen
