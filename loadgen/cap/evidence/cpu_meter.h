#pragma once

#include <map>
#include <string>
#include <vector>

#include "loadgen/cap/evidence/processes.h"
#include "loadgen/cap/evidence/snapshot.h"
#include "loadgen/cap/record.h"

namespace eleventh::loadgen::cap {

// Tells whether the service, or this program, had all the CPU that it could get.
class CpuMeter {
 public:
  // From now on it follows the processes that users' requests reach.
  void follow(const Snapshot& snapshot);

  // Since the call before.
  CpuUse use();

 private:
  struct Program {
    std::string name;
    std::vector<int> processes;
  };

  struct Reading {
    Instant at = Clock::now();
    MachineTime machine;
    std::map<int, double> process_seconds;
    std::map<int, std::map<int, ThreadTime>> threads;  // By process.
  };

  std::vector<Program> programs_;
  Reading last_;
};

}  // namespace eleventh::loadgen::cap
