#include "loadgen/load/series.h"

#include <algorithm>
#include <utility>

namespace eleventh::loadgen {

void Point::absorb(const Point& other) {
  length = std::max(length, static_cast<double>(other.second - second) + other.length);
  ok += other.ok;
  failed += other.failed;
  events += other.events;
  p50 = std::max(p50, other.p50);
  p99 = std::max(p99, other.p99);
  max = std::max(max, other.max);
}

void Series::append(const Point& point) {
  if (!points_.empty() && points_.back().second / width_ == point.second / width_) {
    points_.back().absorb(point);
    return;
  }
  points_.push_back(point);
  if (points_.size() > kMostPoints) {
    width_ *= 2;
    for (const Point& narrow : std::exchange(points_, {})) {
      append(narrow);
    }
  }
}

}  // namespace eleventh::loadgen
