#include "loadgen/cli/gates.h"

#include <fmt/format.h>

namespace eleventh::loadgen {

namespace {

// With nothing measured there is no evidence, so the threshold is missed.
void judge_streams(const Expectations& expect, const Tally& tally, std::vector<Gate>& gates) {
  const StreamTally& streams = tally.streams;
  const auto limit_wait = [&](const char* name, std::optional<Duration> most, const Histogram& waits,
                              double percent) {
    if (most) {
      const bool measured = tally.has_streams() && waits.count > 0;
      const Duration found = percent < 100 ? waits.percentile(percent) : waits.max;
      gates.push_back({fmt::format("{} of at most {}; found {}", name, to_text(*most),
                                   measured ? to_text(found) : "none to measure"),
                       measured && found <= *most});
    }
  };
  limit_wait("a first event's p50", expect.max_first_event_p50, streams.first_event, 50);
  limit_wait("a first event's p99", expect.max_first_event_p99, streams.first_event, 99);
  limit_wait("a gap's p50", expect.max_gap_p50, streams.gap, 50);
  limit_wait("a gap's p99", expect.max_gap_p99, streams.gap, 99);
  limit_wait("a gap", expect.max_gap, streams.gap, 100);
  const auto require_rate = [&](std::optional<double> least, double percent) {
    if (least) {
      const double found = streams.mean_gap.count > 0 ? streams.event_rate(percent) : 0;
      gates.push_back({fmt::format("at least {:g} events a second on {:g}% of streams; found {:.1f}", *least,
                                   percent, found),
                       found >= *least});
    }
  };
  require_rate(expect.min_event_rate_p50, 50);
  require_rate(expect.min_event_rate_p99, 99);
}

}  // namespace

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
  judge_streams(expect, tally, gates);
  if (const auto most = expect.max_error_percent) {
    const double percent = 100 * static_cast<double>(tally.failed.count + tally.stuck()) /
                           std::max(static_cast<double>(tally.started()), 1.0);
    gates.push_back({fmt::format("at most {:g}% errors; found {:.3g}%", *most, percent), percent <= *most});
  }
  return gates;
}

}  // namespace eleventh::loadgen
