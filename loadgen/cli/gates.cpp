#include "loadgen/cli/gates.h"

#include <fmt/format.h>

namespace eleventh::loadgen {

std::vector<Gate> judge_run(const Expectations& expect, const RunResult& result) {
  const Tally& tally = result.tally;
  const Histogram all = tally.all();
  std::vector<Gate> gates;
  const auto limit_latency = [&](const char* name, std::optional<Duration> most, Duration found) {
    if (most) {
      gates.push_back(
          {fmt::format("{} of at most {}; found {}", name, to_text(*most), to_text(found)), found <= *most});
    }
  };
  limit_latency("a p50", expect.max_p50, all.percentile(50));
  limit_latency("a p99", expect.max_p99, all.percentile(99));
  limit_latency("a latency", expect.max_latency, all.max);
  if (const auto least = expect.min_rate) {
    gates.push_back({fmt::format("at least {:g} ok a second; found {:.1f}", *least, result.ok_per_second()),
                     result.ok_per_second() >= *least});
  }
  if (const auto most = expect.max_error_percent) {
    const double percent = 100 * static_cast<double>(tally.failed.count + tally.stuck()) /
                           std::max(static_cast<double>(tally.started()), 1.0);
    gates.push_back({fmt::format("at most {:g}% errors; found {:.3g}%", *most, percent), percent <= *most});
  }
  return gates;
}

}  // namespace eleventh::loadgen
