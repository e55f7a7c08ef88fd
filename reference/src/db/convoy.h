// When the pool is exhausted, a thread that gets a slot takes along the waiters right behind it that have the
// same quick SELECT, and sends their statements in one round trip. Each is still its own transaction, and
// they run in arrival order. What is saved is the wake-ups on both sides, which cost more than such a
// statement does.
//
// A statement that stalls must not hold up the others, whose work it may even be waiting for. It is cancelled
// on the server, which rolls it back, and its thread runs it again alone.
#pragma once

#include <algorithm>
#include <optional>

#include "eleventh/db/result.h"
#include "eleventh/threads/event.h"

namespace eleventh::detail {

// A statement that another thread may run. Once it is aboard, it is that thread's until `done`. If it
// then has neither a result nor an error, it has had no effect and must be run alone.
struct Rider {
  std::string_view sql;
  Parameters parameters;
  bool aboard = false;
  std::optional<Result> result;
  std::exception_ptr error;
  Event done;
};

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
