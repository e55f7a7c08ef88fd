// What /proc shows of processes. They come and go, and those of other users are closed to us, so whatever
// cannot be read is left out.
#pragma once

#include <cstdint>
#include <map>
#include <stop_token>
#include <string>
#include <unordered_map>
#include <vector>

namespace eleventh::loadgen::cap {

struct OpenFiles {
  std::unordered_map<std::uint32_t, std::vector<int>> socket_owners;  // By inode.
  std::map<int, int> counts;                                          // By process.
  std::map<int, bool> has_session_file;
};

// Of all processes but this one, or of those that were read before a request to stop.
OpenFiles read_open_files(const std::stop_token& stop);

// In nanoseconds, since the thread began.
struct ThreadTime {
  std::uint64_t running = 0;
  std::uint64_t runnable = 0;  // Waiting for a core.
};

std::map<int, ThreadTime> read_threads(int pid);

// The seconds that the process has run, in threads that have ended too.
double read_cpu_seconds(int pid);

// In clock ticks, summed over all cores.
struct MachineTime {
  double busy = 0;
  double total = 0;
};
MachineTime read_machine_time();

std::string read_program(int pid);
int read_descriptor_limit(int pid);

// A process once for each of its threads that waits for a lock on a file.
std::vector<int> read_lock_waiters();

}  // namespace eleventh::loadgen::cap
