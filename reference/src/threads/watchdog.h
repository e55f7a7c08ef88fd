#pragma once

#include <thread>

#include "eleventh/threads/event.h"

namespace eleventh::detail {

class CarrierGroup;

// The platform thread that looks after the carriers: it reports one that a virtual thread has pinned,
// advances the coarse clock, and returns the memory of a past peak to the system.
class Watchdog {
 public:
  Watchdog(CarrierGroup& group, Duration pinning_threshold);
  ~Watchdog();

 private:
  void watch();

  CarrierGroup& group_;
  const Duration threshold_;
  Event stop_;
  std::thread thread_;
};

}  // namespace eleventh::detail
