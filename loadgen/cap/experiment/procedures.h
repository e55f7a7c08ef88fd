// The procedures that an experiment is made of.
#pragma once

#include "loadgen/cap/experiment/experiment.h"

namespace eleventh::loadgen::cap {

// A shorter reply is mostly the work of sending it, so timing it says nothing of what it holds.
inline constexpr Duration kShortestTimedReply = 10ms;

// Tries the side routes and then one user alone, and sets the baseline and the users' habit.
// Throws NoJudgement if any of them does not work.
void take_baseline(Experiment& experiment);

// Users come and stay, in ever greater numbers.
void hold_users(Experiment& experiment);

// With `users` holding and the probe kept out, finds the exact number that does it, which is above
// `harmless`. Returns false if the probe is served again with as many.
bool narrow_by_probe(Experiment& experiment, int harmless, int users);

// Shows that a departure lets somebody in, and that all slots come back. Returns false if more are served
// than before, so that what kept users out was no cap, or if the count has to be taken again.
bool prove_block(Experiment& experiment, Instant since);

// Users ask for whole replies, in ever greater numbers.
void time_replies(Experiment& experiment);

// The time that a delivery takes with no queue, as well as is known so far.
Duration known_pace(Experiment& experiment);

// Has `users` ask for at least `least`, and records the round.
const Round& measure_pace(Experiment& experiment, int users, Duration least);

// Measures rounds until it is clear whether `goal` users keep a lone user's pace, and if not, how many are
// served at once. Returns false if they do not, or if the service stopped.
bool follow_curve(Experiment& experiment, int goal);

// Has `users` ask at the same instant, and records the round.
const Round& send_wave(Experiment& experiment, int users, Round::Kind kind);

// Sends ever larger bursts while `go_on` is true of the last. Returns false if the service has a limit.
bool climb_bursts(Experiment& experiment, const std::function<bool(const Round&)>& go_on);

// After a round of `users` has stopped: finds whether that lasts or repeats, and from what size. Returns
// false if it was a pause or a stray error.
bool confirm_stop(Experiment& experiment, int users);

// One request after another, until the service stops.
void trigger_leak(Experiment& experiment);

}  // namespace eleventh::loadgen::cap
