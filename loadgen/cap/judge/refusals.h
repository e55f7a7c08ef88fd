// Tells a stray error from a refusal, and a limit on the rate from a limit on users at once.
#pragma once

#include <optional>

#include "loadgen/cap/record.h"

namespace eleventh::loadgen::cap {

// The end of one request can reach us this long after the start of the one that took its slot.
inline constexpr Duration kReordering = 50ms;

// A stray error does not come this often in a row.
inline constexpr int kRefusalsToTurnAway = 3;
// Fewer refusals than this may be stray errors that came in a row.
inline constexpr std::size_t kFewestRefusals = 3;
inline constexpr int kTooManyRequests = 429;

// Whether the visit failed only after a wait, as on an acquire timeout.
bool timed_out(const Record& record, const Visit& visit);

// Whether the visit's failure counts against the service.
bool turned_away(const Record& record, const Visit& visit);

// Whether it was turned away with no wait.
bool is_instant_refusal(const Record& record, const Visit& visit);

// The first of `role` who was turned away within the span, or null.
const Visit* first_turned_away(const Record& record, Role role, Instant from, Instant to);

// How many users were being served whenever one was turned away at once, if that number was steady.
std::optional<int> served_at_refusals(const Record& record, Instant from, Instant to);

// Whether more of `users` were turned away at once, by `until`, than stray errors explain.
bool were_refused(const Record& record, int users, Instant until);

// Whether users were turned away at once, by `until`, with several numbers in service that are well short of
// `cap`.
bool refused_on_the_way_to(const Record& record, int cap, Instant until);

// Whether those who were turned away at once came while `cap` were being served, and those who were let in
// did not. A rate limit can hold the number steady too, but it does not look at it.
bool refusals_fit_cap(const Record& record, const Round& plateau, int cap);

struct RateLimit {
  int burst = 0;  // The most that it let in together.
  double per_second = 0;
};

// A cap refuses only when it is full. A rate limit refuses however few are being served, and lets more in
// although nobody has left.
std::optional<RateLimit> find_rate_limit(const Record& record, Instant from, Instant to);

}  // namespace eleventh::loadgen::cap
