#include "loadgen/cap/evidence/cpu_meter.h"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

namespace eleventh::loadgen::cap {
namespace {

// A thread that runs, or waits for a core, this share of the time never waits for anything else.
constexpr double kNeverIdle = 0.85;
// Threads behind an interpreter's lock add up to about one core.
constexpr double kOneCoreAtMost = 1.3;
constexpr double kFullMachine = 0.9;
// On a full machine, a program that gets less than this is not what fills it, and mostly sleeps.
constexpr double kShareOfAFullMachine = 0.3;

// A thread is starved if it wants a core for this share of the time, and has one for less than that share of
// it.
constexpr double kSeldomIdle = 0.6;
constexpr double kStarvedShare = 0.7;

// In cores.
struct Demand {
  double running = 0;
  double waiting = 0;  // For a core.
  double wanted = 0;   // Running, or waiting for a core.
  double busiest_thread = 0;

  // Threads behind an interpreter's lock take turns at wanting a core.
  [[nodiscard]] bool is_starved() const {
    const double want = wanted > kNeverIdle ? std::min(wanted, 1.0) : busiest_thread;
    return want > kSeldomIdle && running < want * kStarvedShare;
  }

  [[nodiscard]] bool is_full(double machine_busy) const {
    if (machine_busy > kFullMachine) {
      return busiest_thread > kNeverIdle || (wanted > kNeverIdle && running > kShareOfAFullMachine);
    }
    return busiest_thread > kNeverIdle || (running > kNeverIdle && running < kOneCoreAtMost);
  }
};

}  // namespace

void CpuMeter::follow(const Snapshot& snapshot) {
  programs_.clear();
  std::set<std::size_t> seen;
  std::set<int> counted;
  for (std::vector<std::optional<std::size_t>> next{snapshot.entry}; !next.empty();) {
    const std::optional<std::size_t> index = next.back();
    next.pop_back();
    if (!index || !seen.insert(*index).second || snapshot.servers[*index].processes.empty()) {
      continue;
    }
    const Server& server = snapshot.servers[*index];
    Program& program = programs_.emplace_back(Program{server.program});
    std::ranges::copy_if(server.processes, std::back_inserter(program.processes),
                         [&](int pid) { return counted.insert(pid).second; });
    std::ranges::transform(server.links, std::back_inserter(next), &Link::server);
  }
}

CpuUse CpuMeter::use() {
  Reading now{.machine = read_machine_time()};
  const double seconds = to_seconds(now.at - last_.at);
  const auto demand_of = [&](const std::vector<int>& processes) {
    Demand demand;
    for (const int pid : processes) {
      now.process_seconds[pid] = read_cpu_seconds(pid);
      now.threads[pid] = read_threads(pid);
      if (!last_.threads.contains(pid)) {
        continue;
      }
      demand.running += std::max(now.process_seconds[pid] - last_.process_seconds[pid], 0.0) / seconds;
      for (const auto& [thread, time] : now.threads[pid]) {
        const ThreadTime before = last_.threads[pid][thread];
        const auto nanoseconds =
            static_cast<std::int64_t>(time.running + time.runnable - before.running - before.runnable);
        const double wanted = to_seconds(Duration(nanoseconds)) / seconds;
        demand.wanted += wanted;
        demand.waiting +=
            to_seconds(Duration(static_cast<std::int64_t>(time.runnable - before.runnable))) / seconds;
        demand.busiest_thread = std::max(demand.busiest_thread, wanted);
      }
    }
    return demand;
  };
  const Demand own = demand_of({getpid()});
  CpuUse use{.core_waits = own.waiting,
             .generator_busy = std::min(own.busiest_thread, 1.0),
             .machine_busy = (now.machine.busy - last_.machine.busy) /
                             std::max(now.machine.total - last_.machine.total, 1.0)};
  for (const Program& program : programs_) {
    const Demand demand = demand_of(program.processes);
    use.server_cores = use.server_cores.value_or(0) + demand.running;
    use.core_waits += demand.waiting;
    use.starved = use.starved || (use.machine_busy > kFullMachine && demand.is_starved());
    if (demand.is_full(use.machine_busy) && demand.running >= use.full_cores) {
      use.full_program = program.name;
      use.full_cores = demand.running;
    }
  }
  last_ = std::move(now);
  return use;
}

}  // namespace eleventh::loadgen::cap
