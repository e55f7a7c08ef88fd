#pragma once

#include <algorithm>

#include "eleventh/threads/time.h"

namespace eleventh::detail {

inline constexpr Duration kSlowTrip = std::chrono::milliseconds(50);
inline constexpr Duration kQuickStatement = std::chrono::milliseconds(5);

// Whether a statement may travel in convoys. A stall is costly for all aboard, so it must first prove quick,
// and a slow trip after that bans it for a hundred times as long as that trip took.
class SpeedRecord {
 public:
  bool is_quick() const { return score_ >= kProven; }

  void note_trip(size_t statements, Deadline started, Deadline now) {
    const Duration taken = now - started;
    if (taken > kSlowTrip) {
      if (is_quick()) banned_until_ = now + 100 * taken;
      score_ = 0;
    } else if (now >= banned_until_) {
      score_ = std::clamp(score_ + (taken <= kQuickStatement * statements ? 1 : -4), 0, kBest);
    }
  }

 private:
  static constexpr int kProven = 50;
  static constexpr int kBest = 100;

  int score_ = 0;
  Deadline banned_until_;
};

}  // namespace eleventh::detail
