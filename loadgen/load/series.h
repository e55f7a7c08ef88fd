#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "loadgen/base/clock.h"

namespace eleventh::loadgen {

// The requests that ended in one stretch of a run.
struct Point {
  std::int64_t second = 0;
  double length = 1;  // In seconds.
  std::uint64_t ok = 0;
  std::uint64_t failed = 0;
  Duration p50{};
  Duration p99{};
  Duration max{};
  std::uint64_t events = 0;

  // Counts add up. Percentiles cannot, so the higher one stands.
  void absorb(const Point& other);
};

// A point for each second. Past kMostPoints neighbours are joined, which keeps memory flat.
class Series {
 public:
  static constexpr std::size_t kMostPoints = 3600;

  void append(const Point& point);
  [[nodiscard]] const std::vector<Point>& points() const { return points_; }

 private:
  std::vector<Point> points_;
  std::int64_t width_ = 1;
};

}  // namespace eleventh::loadgen
