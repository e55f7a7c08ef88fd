#pragma once

#include <algorithm>

#include "eleventh/threads/time.h"

namespace eleventh::detail {

// Which end of a line is served next.
//
// Under overload, arrival order serves each waiter just as it gives up, so nobody succeeds. Newest first
// cures that, but would starve clients who are willing to wait. So the newest go first only while waiters are
// seen to give up, and one who has outlasted their patience goes first of all.
class ServingOrder {
 public:
  void note_gave_up(Duration waited, Deadline now) {
    patience_ = now < overload_ends_ ? std::max(patience_, waited) : waited;
    overload_ends_ = now + kCalmAfter;
  }

  bool newest_first(Duration oldest_has_waited, Deadline now) const {
    const bool queue_stands = oldest_has_waited > patience_ / 4;
    const bool oldest_is_patient = oldest_has_waited > patience_ + patience_ / 2;
    return now < overload_ends_ && queue_stands && !oldest_is_patient;
  }

 private:
  static constexpr Duration kCalmAfter = std::chrono::seconds(1);

  Duration patience_{};  // The longest wait that was given up in this overload.
  Deadline overload_ends_;
};

}  // namespace eleventh::detail
