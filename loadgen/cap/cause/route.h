// Follows users' connections from hop to hop, and compares each with how it was before they came.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "loadgen/cap/evidence/snapshot.h"

namespace eleventh::loadgen::cap {

// A hop's connections to one program, however many instances of it there are.
struct Outflow {
  std::string peer;  // The program, or if that cannot be seen, its address.
  int port = 0;
  int open = 0;
  int before = 0;
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
  std::optional<std::size_t> hop;
};

struct Hop {
  Server server;  // The sum of its instances.
  std::optional<std::size_t> parent;
  int arrivals = 0;  // Connections from the hop before.
  int arrivals_before = 0;
  int newly_closed = 0;
  int threads_used = 0;   // That have run since before.
  int threads_woken = 0;  // Those of them that had not run for one user alone.
  int new_threads = 0;
  int main_threads_used = 0;      // Those of them that are the first of their process.
  std::vector<Outflow> outflows;  // Those that grew most come first.

  // The most threads that can have worked on requests. Where processes have pools of threads, their first
  // ones only hand the work out.
  [[nodiscard]] int workers() const {
    return threads_used - (threads_used > 2 * main_threads_used ? main_threads_used : 0);
  }
  [[nodiscard]] bool hidden() const { return server.program.empty(); }
  [[nodiscard]] std::string name() const;
};

// A tree, in which each hop comes after its parent. Empty if the service cannot be seen.
using Route = std::vector<Hop>;
Route trace_route(const Evidence& evidence, const Snapshot& now);

// What programs are known to be, by the names of their processes.
bool is_proxy(const std::string& program);
bool is_pooler(const std::string& program);
bool is_database(const Outflow& outflow);

}  // namespace eleventh::loadgen::cap
