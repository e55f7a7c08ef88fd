// What virtual threads do not speed up: work that needs the CPU, and blocking that pins the carrier.
#include <benchmark/benchmark.h>

#include <cstdint>
#include <thread>
#include <vector>

#include "eleventh/threads/offload.h"
#include "eleventh/threads/this_thread.h"
#include "eleventh/threads/virtual_thread.h"

namespace eleventh::bench {
namespace {

using namespace std::chrono_literals;

// Shares `tasks` calls of `task` among the benchmark's number of threads.
template <class Thread>
void share(benchmark::State& state, int64_t tasks, void (*task)()) {
  const int64_t each = tasks / state.range();
  for ([[maybe_unused]] auto _ : state) {
    std::vector<Thread> threads;
    threads.reserve(state.range());
    for (int64_t i = 0; i < state.range(); ++i) {
      threads.emplace_back([=] {
        for (int64_t done = 0; done < each; ++done) task();
      });
    }
  }
  state.SetItemsProcessed(state.iterations() * each * state.range());
  state.counters["users"] = static_cast<double>(state.range());
}

void compute() {
  uint64_t value = 1;
  for (int step = 0; step < 50'000; ++step) {
    value = (value ^ (value >> 31)) * 0x9e3779b97f4a7c15;
    benchmark::DoNotOptimize(value);
  }
}

void block_the_os_thread() { std::this_thread::sleep_for(10ms); }

void compute_virtual(benchmark::State& state) { share<VirtualThread>(state, 10'000, compute); }
BENCHMARK(compute_virtual)->Arg(1)->Arg(2)->Arg(100)->Arg(10'000)->Iterations(1)->UseRealTime();

void compute_platform(benchmark::State& state) { share<std::jthread>(state, 10'000, compute); }
BENCHMARK(compute_platform)->Arg(1)->Arg(2)->Arg(100)->Arg(10'000)->Iterations(1)->UseRealTime();

void block_parked(benchmark::State& state) {
  share<VirtualThread>(state, 10 * state.range(), [] { this_thread::sleep_for(10ms); });
}
BENCHMARK(block_parked)->Arg(2)->Arg(20)->Arg(200)->Iterations(1)->UseRealTime();

void block_pinned(benchmark::State& state) { share<VirtualThread>(state, 200, block_the_os_thread); }
BENCHMARK(block_pinned)->Arg(2)->Arg(20)->Arg(200)->Iterations(1)->UseRealTime();

void block_offloaded(benchmark::State& state) {
  share<VirtualThread>(state, 10 * state.range(), [] { offload(block_the_os_thread); });
}
BENCHMARK(block_offloaded)->Arg(2)->Arg(20)->Arg(200)->Iterations(1)->UseRealTime();

}  // namespace
}  // namespace eleventh::bench
