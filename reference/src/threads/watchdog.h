#pragma once

#include <thread>
#include <vector>

#include "eleventh/threads/event.h"

namespace eleventh::detail {

class CarrierGroup;

// Two platform threads that look after the carriers. One reports a carrier that is pinned, advances the
// coarse clock, and returns the memory of a past peak to the system. The other, which must never be late,
// moves work that has not begun away from a stalled carrier.
class Watchdog {
 public:
  Watchdog(CarrierGroup& group, Duration pinning_threshold);
  ~Watchdog();

 private:
  void report_and_trim();
  void relieve_stalls();

  CarrierGroup& group_;
  const Duration threshold_;
  Event stop_;
  std::vector<std::thread> threads_;
};

}  // namespace eleventh::detail
