// The number behind a curve that has stopped growing, and how well it is known.
#pragma once

#include <cstdint>

#include "loadgen/cap/judge/curve.h"

namespace eleventh::loadgen::cap {

// The standard errors on each side of a timed cap. They are more than chance needs for one look, as the
// experiment looks after each round and stops when the range is narrow.
inline constexpr double kErrorsOfARange = 4;

struct TimedCap {
  enum class Method : std::uint8_t {
    kThroughput,  // Little's law.
    kReplay,      // See replay_queue().
    kRefusals,    // Counted: so many were being served whenever one was refused.
  };

  Method method = Method::kThroughput;
  double served = 0;
  // Chance does not put the truth outside these.
  double least = 0;
  double most = 0;

  [[nodiscard]] int rounded() const;
  // Whether rounded() is off by less than one user, or less than a tenth, wherever the truth lies.
  [[nodiscard]] bool is_precise() const;
};

TimedCap find_timed_cap(const Record& record, const Curve& curve);

}  // namespace eleventh::loadgen::cap
