#pragma once

#include <cstdint>
#include <string_view>

#include "loadgen/cap/record.h"

namespace eleventh::loadgen::cap {

enum class Moment : std::uint8_t {
  kBefore,  // Nobody has asked yet.
  kAlone,   // One user has come. It may come again while they wait.
  kLoaded,  // More are asking than are served, or all that will come have come. The last one counts.
  kAfter,   // All have left.
};

// Whoever follows an experiment from outside: to gather evidence, and to show progress.
class Witness {
 public:
  Witness() = default;
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  virtual ~Witness() = default;

  // A look goes on beside the experiment. One that is not finished when the next begins is dropped.
  virtual void begin_look(Moment moment, int users) = 0;
  // Returns whether the look is over, and never blocks.
  virtual bool finish_look() = 0;
  // The use of CPU since the call before.
  virtual CpuUse cpu_use() = 0;

  virtual void say(std::string_view label, std::string_view text) = 0;
  // Called often, with how many are asking.
  virtual void tick(int users) = 0;
};

}  // namespace eleventh::loadgen::cap
