// Finds, from timed rounds, where the number of users being served stops growing with the number who ask.
#pragma once

#include <optional>

#include "loadgen/cap/record.h"

namespace eleventh::loadgen::cap {

// Users keep "about the pace" of a lone one if the service serves at least this share of them at once.
inline constexpr double kOnPaceShare = 0.85;
// Rounds up to this share of the cap have next to no queue, so they show the time that serving takes.
inline constexpr double kCalmShare = 0.7;
// Standard errors that chance does not reach, in the thousands of comparisons that users will run.
inline constexpr double kBeyondChance = 3.5;

// By Little's law, how many users a round served at once, if serving one takes `pace` seconds.
double served_at_once(const Round& round, double pace);

struct Curve {
  int largest = 0;         // The most users that were timed.
  double pace = 0;         // The seconds that one delivery takes with no queue.
  double served = 0;       // At once, when the most ask.
  double most_served = 0;  // At once, by the best round of any size.
  double calm_up_to = 0;   // The most users of a round that counts as having no queue.
  double full_from = 0;    // The fewest users of a round that counts as having a queue throughout.
  const Round* plateau = nullptr;

  double variation = 0;  // Of the time that one delivery takes: its variance over its mean squared.
  double plateau_variation = 0;
  bool scatters = false;  // The calm times were seen to vary, which `variation` assumes of any few.
  double calm_samples = 0;
  // Standard errors, as shares: of the pace, and of the throughput when the most ask.
  double pace_error = 0;
  double plateau_error = 0;
  int calm_rounds = 0;
  int plateau_rounds = 0;
  bool keeps_pace = false;  // As far as can be told, at `largest`.

  [[nodiscard]] double error() const;
  // Whether serving takes the same time over and over, so that a few deliveries are as good as many.
  [[nodiscard]] bool is_clockwork() const;
  // Whether chance is ruled out, for `keeps_pace` or for its opposite.
  [[nodiscard]] bool is_certain() const;
};

// Fits the rounds of at most `most` users. Empty if there are none.
std::optional<Curve> fit_curve(const Record& record, int most);

// The users who keep a lone one's pace, if nearly all others get far less: heartbeats, while they wait.
std::optional<int> count_served_among_idle(const Record& record, const Curve& curve);

}  // namespace eleventh::loadgen::cap
