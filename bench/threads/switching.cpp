// The cost of starting a virtual thread and of waking one. The Go and Java peers do the same work.
#include <benchmark/benchmark.h>

#include <atomic>

#include "eleventh/threads/semaphore.h"
#include "eleventh/threads/virtual_thread.h"

namespace eleventh::bench {
namespace {

constexpr int kBatch = 1000;

// One virtual thread starts a batch of empty ones, and waits until the last has run.
void start_and_finish(benchmark::State& state) {
  Semaphore finished(0);
  std::atomic<int> left;
  VirtualThread([&] {
    while (state.KeepRunningBatch(kBatch)) {
      left = kBatch;
      for (int i = 0; i < kBatch; ++i) {
        spawn({}, [&] {
          if (--left == 0) finished.release();
        });
      }
      finished.acquire();
    }
  }).join();
}
BENCHMARK(start_and_finish)->UseRealTime();

// Two threads take turns, so a round trip is two hand-offs.
void hand_off(benchmark::State& state) {
  Semaphore ping(0);
  Semaphore pong(0);
  VirtualThread partner([&] {
    while (true) {
      ping.acquire();
      pong.release();
    }
  });
  VirtualThread([&] {
    while (state.KeepRunningBatch(2)) {
      ping.release();
      pong.acquire();
    }
  }).join();
  partner.cancel();
}
BENCHMARK(hand_off)->UseRealTime();

}  // namespace
}  // namespace eleventh::bench
