#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace eleventh::conformance {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::milliseconds;

inline Duration since(Clock::time_point start) {
  return std::chrono::duration_cast<Duration>(Clock::now() - start);
}

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

inline Duration until(Clock::time_point deadline) {
  return std::max(Duration::zero(), std::chrono::ceil<Duration>(deadline - Clock::now()));
}

// Progress renews the patience of a wait, but not for ever.
inline constexpr int kMaxPatiences = 12;
// The longest that an adapter is asked to wait for events.
inline constexpr Duration kLongestPoll{500};

// Every time limit of the suite, under the user's one factor.
struct Timing {
  double scale = 1;

  Duration scaled(int milliseconds) const {
    return Duration(std::max<std::int64_t>(1, static_cast<std::int64_t>(milliseconds * scale)));
  }
  // For the subject to announce itself.
  Duration start() const { return scaled(15'000); }
  // For the adapter to answer a control message.
  Duration answer() const { return scaled(10'000); }
  // For something that a rule promises to happen.
  Duration patience() const { return scaled(5'000); }
  // In place of patience while shrinking. What it finds is confirmed with full patience.
  Duration haste() const { return scaled(200); }
  // How long the suite watches for something that must not happen.
  Duration quiet() const { return scaled(35); }
  // For shrinking one failure.
  Duration shrinking() const { return scaled(5'000); }
  // The same for a whole app. That is work and not waiting, so a factor below 1 does not shorten it.
  Duration shrinking_an_app() const { return std::max(scaled(20'000), Duration(20'000)); }
  // A property is given up once it has spent this long on silences of a kind that it has already reported.
  Duration silences() const { return scaled(15'000); }
};

}  // namespace eleventh::conformance
