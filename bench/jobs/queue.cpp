// Messages a second through an empty handler, on a throwaway PostgreSQL that does not sync to disk.
#include <benchmark/benchmark.h>

#include "eleventh/jobs/queue.h"
#include "eleventh/threads/semaphore.h"
#include "support/postgres.h"

namespace eleventh::bench {
namespace {

struct Bench {
  explicit Bench(size_t workers) : queue(pool, {.thread_count = {{"job", workers}}}) {
    queue.handle("job", [this](const Message&) { handled.release(); });
  }

  support::ThrowawayPostgres database;
  Pool pool{{.url = database.url()}};
  Semaphore handled{0};
  Queue queue;
};

void drain_a_backlog(benchmark::State& state) {
  Bench bench(state.range(0));
  bench.queue.enqueue_all("job", std::vector<std::string>(state.range(1), "payload"));
  bench.queue.start();
  for ([[maybe_unused]] auto _ : state) bench.handled.acquire();
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(drain_a_backlog)
    ->ArgNames({"workers", "backlog"})
    ->ArgsProduct({{1, 10, 100}, {20'000, 1'000'000}})
    ->Iterations(20'000)
    ->UseRealTime();

void from_enqueue_to_handler(benchmark::State& state) {
  Bench bench(1);
  bench.queue.start();
  for ([[maybe_unused]] auto _ : state) {
    bench.queue.enqueue("job", "payload");
    bench.handled.acquire();
  }
}
BENCHMARK(from_enqueue_to_handler)->Iterations(10'000)->UseRealTime();

}  // namespace
}  // namespace eleventh::bench
