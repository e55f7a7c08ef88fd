#pragma once

#include <optional>

#include "loadgen/cap/record.h"

namespace eleventh::loadgen::cap {

// Pauses and stray errors do not hit one size of burst so many times in a row.
inline constexpr int kFailuresOfASize = 3;
// A burst over the cap does not complete by luck so many times in a row.
inline constexpr int kCompletionsOfTheCap = 3;

// A size of burst that fails every time, although one twice as large has completed. No cap does that.
struct Contradiction {
  int failed = 0;
  int completed = 0;
};
std::optional<Contradiction> find_contradiction(const Record& record);

}  // namespace eleventh::loadgen::cap
