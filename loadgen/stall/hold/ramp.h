#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "loadgen/stall/experiment.h"
#include "loadgen/stall/hold/probe_gate.h"

namespace eleventh::loadgen {

// Adds users until `target` are being served at once, or until that number stops growing.
//
// Users who are refused, or whose streams end, are replaced. The level is therefore not a count of
// successes but the number at which the service stays while someone is kept out.
class Ramp {
 public:
  struct Plan {
    int target = 0;
    Duration longest{};  // With no growth.
    Instant deadline = Instant::max();
    ProbeGate* gate = nullptr;
    bool first = false;  // Start gently, and look at the control route when users are kept out.
    int waiters = 1;     // Users who may wait side by side, however long.
  };

  enum class End : std::uint8_t {
    kReached,
    kUserBlocked,
    kProbeBlocked,
    kUnsteady,  // Growth stopped, but at no steady level or with nobody kept out.
  };

  struct Outcome {
    End end = End::kReached;
    int level = 0;
    Instant since;  // When growth stopped.
  };

  static Outcome run(Experiment& experiment, const Plan& plan) { return Ramp(experiment, plan).climb(); }

 private:
  Ramp(Experiment& experiment, const Plan& plan);

  Outcome climb();
  [[nodiscard]] Duration slowdown() const;
  void observe(Instant now, Duration elapsed);
  void inspect(Instant now);
  [[nodiscard]] bool reached(Instant now);
  [[nodiscard]] Instant next_arrival(Instant now) const;
  [[nodiscard]] Outcome judge(Instant now) const;

  Experiment* experiment_;
  Crowd* users_;
  Plan plan_;
  Instant start_;
  Instant last_arrival_;
  Instant grew_at_;
  std::optional<Instant> full_since_;
  int best_;
  int best_cleared_ = 0;
  int losses_before_;
  bool inspected_ = false;
  bool past_gate_ = false;
  Duration probe_kept_out_{};
  std::map<int, Duration> time_at_level_;  // Since grew_at_, while a user was kept out.
};

}  // namespace eleventh::loadgen
