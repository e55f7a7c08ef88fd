// What every virtual thread is doing. SIGQUIT (Ctrl-\) writes thread_dump() to the log, and the program goes
// on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "eleventh/threads/time.h"

namespace eleventh {

struct ThreadInfo {
  uint64_t id;
  std::string name;
  std::string activity;   // Its request, message or batch; empty if it has none.
  std::string waits_for;  // Empty if it is ready to run.
  Duration waited;        // To a tenth of a second.
  int connections_held;   // Slots of database pools.
  std::vector<void*> stack;
};

struct ThreadSnapshot {
  std::vector<ThreadInfo> threads;
  size_t stuck_carriers = 0;  // Those that did not answer; their threads are missing.
};

// These park, and may be called from any thread.
ThreadSnapshot snapshot_threads(bool with_stacks = false);
// A summary of threads in the same state, then each thread under its stack.
std::string thread_dump();

}  // namespace eleventh
