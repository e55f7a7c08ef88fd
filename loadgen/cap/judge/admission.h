// Counts the users who are being served at once, where each stays for a while.
#pragma once

#include "loadgen/cap/record.h"

namespace eleventh::loadgen::cap {

// So large a share of users may be unlucky without the service being at fault.
inline constexpr double kStrayShare = 0.02;

struct Admission {
  // What a user must reach to count as served. It lies past any greeting that those kept out get too.
  Milestone milestone = kFirstDelivery;
  Duration normal{};  // The longest that anybody took to reach it with no help from a departure.
  Duration onset{};   // The same from their arrival, with the greeting.
  int served = 0;
  int peak = 0;  // The most who have been served at once.
  Instant peak_since;
  // A slot that is changing hands serves nobody, and a pause hides that a rate limit would let more in.
  // Whether the peak has stood for long enough to rule out both.
  bool peak_is_sure = false;
  int waiting = 0;
  std::optional<Instant> last_hang_up;  // The server may not have noticed yet, and so still keep a slot.
  bool waits_grew = false;          // Users get in, but far later than the first did, and never all at once.
  const Visit* kept_out = nullptr;  // Set if the peak has stopped growing although more are asking.
};

// How things stood at `at`. Only refusals, and time at the peak, after `from` count.
Admission assess_admission(const Record& record, Instant from, Instant at);

// The same, by a milestone that is known.
Admission assess_admission(const Record& record, Milestone milestone, Instant from, Instant at);

// How many users reached `milestone` within the span.
int count_admitted(const Record& record, Milestone milestone, Instant from, Instant to);

// Of the users who stayed throughout a span, how many got something in it, and how many got nothing.
struct Flow {
  int flowing = 0;
  int silent = 0;
  int behind = 0;   // Of the silent, the most who stopped at one point, short of the first user.
  int cut_off = 0;  // Others, who had been served and then failed.

  [[nodiscard]] bool quiet_for_all() const { return flowing == 0 && behind <= kStrayShare * silent; }
  [[nodiscard]] bool reaches_all() const { return silent <= kStrayShare * (flowing + silent); }
};
Flow assess_flow(const Record& record, Instant from, Instant to);

}  // namespace eleventh::loadgen::cap
