#include <sched.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "eleventh/threads/runtime.h"

namespace eleventh {
namespace {

namespace fs = std::filesystem;

// SIZE_MAX if this cgroup sets no quota: "max" in version 2, -1 in version 1.
size_t quota_in(const fs::path& folder) {
  long quota = 0;
  long period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<size_t>((quota + period - 1) / period) : SIZE_MAX;
}

}  // namespace

size_t available_cpus(const fs::path& root) {
  cpu_set_t allowed;
  size_t cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;

  // Lines are "id:controllers:path"; version 2 names no controllers. Every ancestor's quota applies too.
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    fs::path folder = root / "sys/fs/cgroup" / controllers;
    cpus = std::min(cpus, quota_in(folder));
    for (const fs::path& step : fs::path(path).relative_path())
      cpus = std::min(cpus, quota_in(folder /= step));
  }
  return cpus;
}

}  // namespace eleventh
