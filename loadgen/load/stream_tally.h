#pragma once

#include <algorithm>
#include <cstdint>

#include "loadgen/load/histogram.h"

namespace eleventh::loadgen {

// The events of replies that are streams. A wait that was still going on at the end, or at a timeout,
// enters with its length so far, or a stalled stream would look like a quick one.
struct StreamTally {
  Histogram first_event;
  Histogram gap;
  Histogram mean_gap;  // One for each stream that has a gap.
  std::uint64_t events = 0;
  std::uint64_t lasting = 0;  // Open at the end, with an event, and far older than any that failed.
  std::uint64_t stuck = 0;    // Unfinished requests that have been silent far longer than is usual.

  // The events a second that `percent` of the streams reached.
  [[nodiscard]] double event_rate(double percent) const {
    return 1 / to_seconds(std::max(mean_gap.percentile(percent), Duration(1)));
  }

  void add(const StreamTally& other) {
    first_event.add(other.first_event);
    gap.add(other.gap);
    mean_gap.add(other.mean_gap);
    events += other.events;
    lasting += other.lasting;
    stuck += other.stuck;
  }
};

}  // namespace eleventh::loadgen
