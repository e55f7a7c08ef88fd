// A simulated service, described by what is true of it.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <random>

#include "loadgen/base/clock.h"

namespace eleventh::loadgen::simulation {

struct Distribution {
  enum class Kind : std::uint8_t { kConstant, kUniform, kExponential, kLogNormal, kTwoSpeeds };

  Kind kind = Kind::kConstant;
  Duration mean{};

  [[nodiscard]] Duration draw(std::mt19937_64& random) const;
};

enum class Fault : std::uint8_t {
  kNone,
  kHeldSlot,      // A stream keeps a slot for as long as it lasts.
  kReplySlot,     // A whole reply takes a slot while it is made.
  kBorrowedSlot,  // A stream takes one for each event.
  kLeak,          // Each reply loses one.
  kDeadlock,      // Each reply holds one while it waits for a second.
  kRateLimit,
};

enum class Greeting : std::uint8_t { kNone, kHeaders, kEvent };

struct Model {
  Fault fault = Fault::kNone;
  bool stream = false;
  int slots = 0;  // Of each instance; for a rate limit, its burst.
  int instances = 1;
  bool random_balancing = false;
  double per_second = 0;                // Of a rate limit.
  std::optional<Duration> gives_up;     // A waiter is refused after this.
  Distribution work;                    // For a reply, a stream's first event, or with a borrowed slot.
  Distribution gap;                     // Between events. With a mean of zero, a stream goes quiet.
  int events = 0;                       // After so many a stream ends, or with 0 never.
  Greeting greeting = Greeting::kNone;  // It comes before the slot is asked for.
  bool pings_waiters = false;           // With the same message, every second.
  bool shared_clock = false;            // All streams get each event at the same instant.
  bool notices_late = false;            // A departure shows only at the next event.

  // The machine.
  Duration jitter{};  // The mean delay of everything.
  Duration pause{};   // All stands still for so long, about every 12 seconds.
  double stray_errors = 0;

  int max = 1024;  // The most users that the test may send.
  std::uint64_t seed = 0;

  // The number that a test should find. Empty for a healthy service, and for a rate limit.
  [[nodiscard]] std::optional<double> cap() const;
};

std::ostream& operator<<(std::ostream& out, const Model& model);

}  // namespace eleventh::loadgen::simulation
