#pragma once

#include <algorithm>
#include <cstdint>

#include "loadgen/base/clock.h"

namespace eleventh::loadgen::cap {

enum class Mode : std::uint8_t { kHold, kSlowRead, kAbort, kRepeat, kBurst, kSweep };

// Whether the mode does what leaks or deadlocks a faulty service, on purpose.
inline bool can_wedge(Mode mode) {
  return mode == Mode::kAbort || mode == Mode::kRepeat || mode == Mode::kBurst;
}

// What one experiment is asked to do, and what it has to work with.
struct Plan {
  Mode mode = Mode::kHold;
  int max = 1024;          // The most users, triggering requests or burst.
  int min_cap = 0;         // A number of users to judge on the way to `max`, or 0.
  int crowd = 0;           // Extra waiters to send before the control route is tried.
  Duration patience = 2s;  // How much later than is normal a user may be served.
  Duration recovery = 5s;  // How long slots may take to come back.
  Duration timeout = 10s;  // How long the trial request may take.
  Duration deadline = 58s;
  Duration extension{};   // Time past the deadline, for a test that is sure of a limit and is measuring it.
  Duration step = 400ms;  // The least time for which a pace is measured.

  bool has_probe = false;
  bool has_control = false;  // Without one, a path that does not exist stands in.
  bool has_cookie = false;
  bool http2 = false;
  int credentials = 0;      // The lines of --values.
  Duration earlier_took{};  // What a lone user usually waited in an earlier test.
  int earlier_triggers =
      0;  // Requests of an earlier test, which have lost their slots too if there is a leak.

  // A wait past this is a stall. The margin lets an acquire timeout that equals the patience show as the
  // error that it is.
  [[nodiscard]] Duration limit(Duration normal) const { return patience + normal * 3 / 2 + 100ms; }

  // With nothing completing for so long, a service has stopped. One slow reply can take several times the
  // mean.
  [[nodiscard]] Duration standstill(Duration mean) const { return std::max(limit(mean), 8 * mean); }

  // A wait past this is suspect: worth a closer look, but no finding.
  [[nodiscard]] Duration late(Duration normal) const { return patience / 8 + normal * 3 / 2; }
};

}  // namespace eleventh::loadgen::cap
