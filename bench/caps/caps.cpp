// What each cap inside the process does to throughput, waiting time and concurrency.
#include <string>

#include "bench/caps/closed_loop.h"
#include "eleventh/jobs/queue.h"
#include "eleventh/jobs/scheduler.h"
#include "eleventh/threads/thread_manager.h"
#include "support/postgres.h"

namespace eleventh::bench {
namespace {

void cap_manager(benchmark::State& state) {
  ClosedLoop loop(state.range());
  VirtualThreadManager manager(state.range());
  loop.run(state, [&](size_t user) {
    manager.submit([&loop, user] { loop.serve_and_answer(user); });
    loop.await_answer(user);
  });
  loop.report(state);
}
BENCHMARK(cap_manager)->RangeMultiplier(10)->Range(1, 10'000)->Iterations(1);

void cap_semaphore(benchmark::State& state) {
  ClosedLoop loop(state.range());
  Semaphore semaphore(state.range());
  loop.run(state, [&](size_t user) {
    const Permit permit(semaphore);
    loop.serve(user);
  });
  loop.report(state);
}
BENCHMARK(cap_semaphore)->RangeMultiplier(10)->Range(1, 10'000)->Iterations(1);

void cap_queue(benchmark::State& state) {
  const support::ThrowawayPostgres database;
  Pool pool({.url = database.url()});
  ClosedLoop loop(state.range());
  Queue queue(pool, {.thread_count = {{"task", state.range()}}});
  queue.handle("task", [&](const Message& message) { loop.serve_and_answer(std::stoul(message.payload)); });
  queue.start();
  loop.run(state, [&](size_t user) {
    queue.enqueue("task", std::to_string(user));
    loop.await_answer(user);
  });
  loop.report(state);
}
BENCHMARK(cap_queue)->RangeMultiplier(10)->Range(1, 1000)->Iterations(1);

// Each user is a batch that is due again as soon as it has ended.
void cap_scheduler(benchmark::State& state) {
  const support::ThrowawayPostgres database;
  Pool pool({.url = database.url()});
  ClosedLoop loop(state.range());
  Scheduler scheduler(pool, {.execute_threads = static_cast<size_t>(state.range())});
  for (size_t user = 0; user < loop.users(); ++user) {
    scheduler.add(std::to_string(user), Schedule::every(ClosedLoop::kService),
                  [&loop, user] { loop.serve(user); });
  }
  scheduler.start();
  loop.observe(state);
  scheduler.stop();
  loop.report(state);
}
BENCHMARK(cap_scheduler)->RangeMultiplier(10)->Range(1, 1000)->Iterations(1);

}  // namespace
}  // namespace eleventh::bench
