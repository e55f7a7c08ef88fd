// The share of the machine's CPU time that has been in use since construction, by PostgreSQL too.
#pragma once

#include <array>
#include <fstream>
#include <numeric>
#include <string>

namespace eleventh::bench {

class CpuMeter {
 public:
  double share() const {
    const Ticks now = read();
    return 1 - (now.idle - start_.idle) / (now.all - start_.all);
  }

 private:
  struct Ticks {
    double idle;
    double all;
  };

  static Ticks read() {
    std::ifstream stat("/proc/stat");
    std::string label;
    stat >> label;
    std::array<double, 8> kinds{};  // User, nice, system, idle, waiting for a disk, and three more.
    for (double& ticks : kinds) stat >> ticks;
    return {kinds[3] + kinds[4], std::accumulate(kinds.begin(), kinds.end(), 0.0)};
  }

  const Ticks start_ = read();
};

}  // namespace eleventh::bench
