#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loadgen/base/progress.h"
#include "loadgen/load/series.h"
#include "loadgen/load/tally.h"
#include "loadgen/scenario/scenario.h"

namespace eleventh::loadgen {

struct RunOptions {
  int connections = 10;  // With a rate, the most that may be opened.
  int threads = 1;
  double rate = 0;  // 0 is a closed loop.
  Duration duration = 10s;
  Duration warmup{};
  Duration timeout = Duration::max();
  std::optional<std::chrono::system_clock::time_point> start_at;
};

struct RunResult {
  std::string url;  // Masked.
  std::int64_t connections = 0;
  std::int64_t threads = 0;
  std::int64_t runs = 1;  // More after a merge.
  bool http2 = false;
  double rate = 0;
  double started_at = 0;  // Unix seconds, after the warm-up.
  double seconds = 0;
  bool interrupted = false;
  Tally tally;
  std::vector<Point> series;

  [[nodiscard]] double per_second(std::uint64_t count) const {
    return seconds > 0 ? static_cast<double>(count) / seconds : 0;
  }
  [[nodiscard]] double ok_per_second() const { return per_second(tally.ok.count); }
};

// Ctrl-C ends it early, with the result so far. Throws UsageError or NoJudgement.
RunResult run_load(const Scenario& scenario, const RunOptions& options, Progress& progress);

// Rates are over the time in which any of the runs was going. `runs` must not be empty.
RunResult merge_runs(std::vector<RunResult> runs);

}  // namespace eleventh::loadgen
