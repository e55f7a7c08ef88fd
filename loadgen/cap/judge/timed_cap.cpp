#include "loadgen/cap/judge/timed_cap.h"

#include <algorithm>
#include <cmath>

#include "loadgen/cap/judge/refusals.h"
#include "loadgen/cap/judge/replay.h"

namespace eleventh::loadgen::cap {
namespace {

constexpr double kTolerance = 0.1;
// A count at refusals and an estimate from timing are of the same cap if they are within this factor.
constexpr double kSameCapFactor = 1.35;
// Each candidate costs a pass over all requests. Until they are as few as this, more rounds are the cure.
constexpr int kMostCandidates = 32;

}  // namespace

int TimedCap::rounded() const { return std::max(static_cast<int>(std::lround(served)), 1); }

bool TimedCap::is_precise() const {
  const auto is_near = [&](double truth) {
    return std::abs(rounded() - truth) < std::max(kTolerance * truth, 1.0);
  };
  return is_near(least) && is_near(most);
}

TimedCap find_timed_cap(const Record& record, const Curve& curve) {
  const double margin = curve.is_clockwork() ? 1 : std::exp(kErrorsOfARange * curve.error());
  const TimedCap timed{.served = curve.served, .least = curve.served / margin, .most = curve.served * margin};
  if (!record.baseline->whole_reply()) {
    return timed;
  }
  if (const std::optional<int> counted = served_at_refusals(record, curve.plateau->from, curve.plateau->to)) {
    const double served = *counted;
    if (std::max(served / curve.served, curve.served / served) < kSameCapFactor) {
      return {TimedCap::Method::kRefusals, served, served, served};
    }
  }
  if (timed.is_precise() || timed.most - timed.least > kMostCandidates) {
    return timed;
  }
  const std::optional<SlotCount> slots =
      replay_queue(record, curve.pace, std::max(static_cast<int>(timed.least), 1),
                   static_cast<int>(std::ceil(timed.most)));
  return slots ? TimedCap{TimedCap::Method::kReplay, static_cast<double>(slots->likeliest),
                          static_cast<double>(slots->least), static_cast<double>(slots->most)}
               : timed;
}

}  // namespace eleventh::loadgen::cap
