#include "loadgen/load/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace eleventh::loadgen {
namespace {

constexpr std::size_t kPerOctave = 128;

// A bucket is named by its values' leading eight bits and the number of bits after them.
std::size_t bucket_of(Duration value) {
  const auto nanos = static_cast<std::uint64_t>(std::max<Duration>(value, 0s).count());
  const std::size_t shift = std::max<std::size_t>(std::bit_width(nanos), 8) - 8;
  return (shift * kPerOctave) + (nanos >> shift);
}

Duration middle_of(std::size_t bucket) {
  const std::size_t shift = std::max<std::size_t>(bucket / kPerOctave, 1) - 1;
  const std::uint64_t lowest = (bucket - (shift * kPerOctave)) << shift;
  return Duration(lowest + ((std::uint64_t{1} << shift) / 2));
}

}  // namespace

void Histogram::add(Duration value, std::uint64_t times) {
  const std::size_t bucket = bucket_of(value);
  if (bucket >= buckets.size()) {
    buckets.resize(bucket + 1);
  }
  buckets[bucket] += times;
  count += times;
  sum_ms += to_ms(value) * static_cast<double>(times);
  max = std::max(max, value);
}

void Histogram::add(const Histogram& other) {
  buckets.resize(std::max(buckets.size(), other.buckets.size()));
  for (std::size_t i = 0; i < other.buckets.size(); ++i) {
    buckets[i] += other.buckets[i];
  }
  count += other.count;
  sum_ms += other.sum_ms;
  max = std::max(max, other.max);
}

Duration Histogram::percentile(double percent) const {
  // The nudge keeps rounding from turning a rank such as 99.9% of 1000 into 1000.
  const double rank = std::max(std::ceil((percent * static_cast<double>(count) / 100) - 1e-6), 1.0);
  std::uint64_t seen = 0;
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    seen += buckets[i];
    if (static_cast<double>(seen) >= rank) {
      return std::min(middle_of(i), max);
    }
  }
  return max;
}

Duration Histogram::mean() const {
  return count == 0 ? 0s : from_seconds(sum_ms / 1000 / static_cast<double>(count));
}

std::uint64_t Histogram::count_above(Duration value) const {
  std::uint64_t above = 0;
  for (std::size_t i = bucket_of(value) + 1; i < buckets.size(); ++i) {
    above += buckets[i];
  }
  return above;
}

}  // namespace eleventh::loadgen
