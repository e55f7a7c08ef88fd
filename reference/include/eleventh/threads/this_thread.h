// The calling thread, virtual or platform: everything in this library works on both.
//
// To *park* is to block the caller without blocking its carrier. A *cancellation point* throws Cancelled when
// the caller has been cancelled, before or during its wait. It does not while a CancelShield exists or an
// exception is unwinding the stack, so clean-up can always block.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "eleventh/threads/time.h"

namespace eleventh {

class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("the thread was cancelled") {}
};

class TimedOut : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Holds cancellation back for its scope. A destructor that may park needs one.
class CancelShield {
 public:
  CancelShield();
  ~CancelShield();
  CancelShield(const CancelShield&) = delete;
  CancelShield& operator=(const CancelShield&) = delete;
};

namespace this_thread {

// Never reused within the process.
uint64_t id();
bool is_virtual();
std::string name();

// Park; cancellation points.
void sleep_for(Duration duration);
void sleep_until(Deadline deadline);
// Lets the carrier's other threads and its I/O run. Not a cancellation point.
void yield();

// Whether a cancellation point would throw now. Cancellation lasts until the thread ends.
bool cancelled();
// A cancellation point that never parks, for long computations.
void check_cancelled();

}  // namespace this_thread
}  // namespace eleventh
