#pragma once

#include <optional>

#include "loadgen/stall/experiment.h"

namespace eleventh::loadgen {

// Lets users in only as fast as the probe shows that a slot is still free. The probe is served
// with n users present only if the cap is above n, so it first sticks at the cap.
class ProbeGate {
 public:
  // A `careful` gate gives each user ample time to take its slot before the probe can. A quick
  // one may let in a few too many.
  ProbeGate(Experiment& experiment, Crowd& probe, int target, bool careful);
  ProbeGate(const ProbeGate&) = delete;
  ProbeGate& operator=(const ProbeGate&) = delete;
  ~ProbeGate() = default;

  // Sends the probe when it is due, and reads its outcome.
  void advance(Instant now);

  // The number of users with which the probe is to be tried next.
  [[nodiscard]] int level() const;
  [[nodiscard]] bool passed() const { return cleared_ >= target_; }
  [[nodiscard]] int cleared() const { return cleared_; }
  [[nodiscard]] Instant due() const { return due_.value_or(Instant::max()); }

  // Since when the probe has been tried without success.
  [[nodiscard]] std::optional<Instant> asked_at() const { return asked_at_; }

 private:
  [[nodiscard]] Duration settle_time() const;

  Experiment* experiment_;
  Crowd* probe_;
  int target_;
  bool careful_;
  int cleared_;
  int served_before_ = 0;
  int ended_before_ = 0;
  Duration probe_time_{};
  std::optional<Instant> due_;
  std::optional<Instant> asked_at_;
};

}  // namespace eleventh::loadgen
