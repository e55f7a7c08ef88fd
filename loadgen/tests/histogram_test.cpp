#include "loadgen/load/histogram.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "loadgen/load/series.h"

namespace eleventh::loadgen {
namespace {

TEST(Histogram, EveryPercentileIsWithinHalfAPercentFromNanosecondsToHours) {
  std::mt19937 random(11);  // NOLINT(bugprone-random-generator-seed): the same values on every run
  std::uniform_real_distribution<double> exponent(0, 13);
  std::vector<Duration> values(10'000);
  Histogram histogram;
  for (Duration& value : values) {
    value = Duration(std::llround(std::pow(10, exponent(random))));
    histogram.add(value);
  }
  std::ranges::sort(values);
  for (std::size_t rank = 1; rank <= values.size(); rank += 9) {
    const double exact = to_ms(values[rank - 1]);
    ASSERT_NEAR(to_ms(histogram.percentile(static_cast<double>(rank) / 100)), exact, exact * 0.004) << rank;
  }
  EXPECT_EQ(histogram.max, values.back());
}

TEST(Histogram, AddingTwoGivesTheHistogramOfAllTheirValues) {
  Histogram quick;
  Histogram slow;
  Histogram whole;
  for (int i = 1; i < 500; ++i) {
    (i % 3 == 0 ? slow : quick).add(i * i * 1us);
    whole.add(i * i * 1us);
  }
  quick.add(slow);
  EXPECT_EQ(quick.buckets, whole.buckets);
  EXPECT_EQ(quick.count, whole.count);
  EXPECT_EQ(quick.max, whole.max);
}

TEST(Histogram, HoldsTheExtremes) {
  Histogram histogram;
  EXPECT_EQ(histogram.percentile(99), 0s);
  histogram.add(Duration::max());
  histogram.add(-1s);
  EXPECT_EQ(histogram.buckets.size(), Histogram::kMostBuckets);
  EXPECT_EQ(histogram.percentile(50), 0s);
}

TEST(Series, StaysBoundedOverADayAndLosesNoCount) {
  constexpr int kDay = 86'400;
  Series series;
  for (int second = 0; second < kDay; ++second) {
    series.append({.second = second, .ok = 3, .max = second == 777 ? 9s : 1s});
  }
  Point sum;
  for (const Point& point : series.points()) {
    sum.absorb(point);
  }
  EXPECT_LE(series.points().size(), Series::kMostPoints);
  EXPECT_EQ(sum.ok, 3U * kDay);
  EXPECT_EQ(sum.length, kDay);
  EXPECT_EQ(sum.max, 9s);
}

}  // namespace
}  // namespace eleventh::loadgen
