// Finds the hop at which the count of connections stops, and what that hop lacks.
#pragma once

#include <optional>

#include "loadgen/cap/cause/cause.h"

namespace eleventh::loadgen::cap {

// The counts that can be taken for the cap.
struct Range {
  int least = 0;
  int most = 0;

  [[nodiscard]] bool holds(int count) const { return count >= least && count <= most; }
};
Range range_of_cap(const Verdict& verdict);

// Its resource is unknown if the route shows nothing that ran out.
Limit locate_limit(const Route& route, const Verdict& verdict);

// The hop that receives a lone user's reply and passes none of it on, if there is one.
std::optional<Limit> locate_buffering(const Evidence& evidence);

}  // namespace eleventh::loadgen::cap
