#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "loadgen/base/clock.h"

namespace eleventh::loadgen {

// Counts durations in 128 buckets for each power of two of nanoseconds, so that any percentile is
// within 0.4% and the size is at most 58 KiB. Saved reports depend on this layout.
struct Histogram {
  static constexpr std::size_t kMostBuckets = std::size_t{57} * 128;

  std::vector<std::uint64_t> buckets;
  std::uint64_t count = 0;
  double sum_ms = 0;
  Duration max{};

  void add(Duration value, std::uint64_t times = 1);
  void add(const Histogram& other);  // Loses nothing.

  // The least value that `percent` of all values do not exceed. Zero if there are none.
  [[nodiscard]] Duration percentile(double percent) const;
  [[nodiscard]] Duration mean() const;
  [[nodiscard]] std::uint64_t count_above(Duration value) const;
};

}  // namespace eleventh::loadgen
