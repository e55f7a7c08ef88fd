// The experiment behind Little's law: a fixed number of users, each of whom asks for a task, waits until it
// has been served, and asks again.
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "bench/caps/cpu_meter.h"
#include "bench/caps/gauge.h"
#include "eleventh/threads/semaphore.h"
#include "eleventh/threads/this_thread.h"
#include "eleventh/threads/virtual_thread.h"

namespace eleventh::bench {

class ClosedLoop {
 public:
  static constexpr Duration kService = std::chrono::milliseconds(10);
  static constexpr size_t kUsersPerSlot = 4;

  explicit ClosedLoop(size_t cap) : cap_(cap), users_(cap * kUsersPerSlot) {}

  size_t users() const { return users_.size(); }

  // One task, to be called inside the cap. Its user has been waiting since the previous one ended.
  void serve(size_t index) {
    User& user = users_[index];
    const Deadline began = Clock::now();
    {
      const Gauge::Inside inside(gauge_);
      this_thread::sleep_for(kService);
    }
    const Deadline ended = Clock::now();
    // A task that straddles an edge of the window counts in part, so short windows have no rounding error.
    const Duration overlap = std::min(ended, closes_.load()) - std::max(began, opens_.load());
    if (overlap > Duration::zero()) {
      const double share = to_seconds(overlap) / to_seconds(ended - began);
      user.tasks += share;
      user.waited += share * to_seconds(began - user.asked);
    }
    if (std::exchange(user.asked, ended) == Deadline{}) served_once_.release();
  }

  // For a cap that runs the task on a thread of its own: that thread answers, and the user awaits it.
  void serve_and_answer(size_t index) {
    serve(index);
    users_[index].answered.release();
  }
  void await_answer(size_t index) { users_[index].answered.acquire(); }

  // Gives each user a thread that calls `ask(user)` until the window has closed.
  template <class Ask>
  void run(benchmark::State& state, Ask ask) {
    std::vector<VirtualThread> threads;
    threads.reserve(users());
    for (size_t user = 0; user < users(); ++user) {
      threads.emplace_back([this, &ask, user] {
        while (Clock::now() < closes_.load()) ask(user);
      });
    }
    observe(state);
  }

  // Waits until every user has had a turn and the load has settled, then keeps the window open for one
  // iteration.
  void observe(benchmark::State& state) {
    for (size_t user = 0; user < users(); ++user) served_once_.acquire();
    this_thread::sleep_for(kWarmUp);
    for ([[maybe_unused]] auto _ : state) {
      const CpuMeter meter;
      const Deadline now = Clock::now();
      closes_ = now + kWindow;
      opens_ = now;
      this_thread::sleep_until(closes_);
      cpu_busy_ = meter.share();
    }
  }

  // Call it once no task runs.
  void report(benchmark::State& state) const {
    double tasks = 0;
    double waited = 0;
    for (const User& user : users_) {
      tasks += user.tasks;
      waited += user.waited;
    }
    state.counters = {
        {"cap", static_cast<double>(cap_)},          {"users", static_cast<double>(users())},
        {"service_ms", 1e3 * to_seconds(kService)},  {"per_second", tasks / to_seconds(kWindow)},
        {"wait_ms", 1e3 * waited / tasks},           {"cpu_busy", cpu_busy_},
        {"peak", static_cast<double>(gauge_.peak())}};
  }

 private:
  static constexpr Duration kWarmUp = std::chrono::milliseconds(300);
  static constexpr Duration kWindow = std::chrono::seconds(1);

  struct User {
    Deadline asked;
    double tasks = 0;
    double waited = 0;
    Semaphore answered{0};
  };

  const size_t cap_;
  std::deque<User> users_;
  Semaphore served_once_{0};
  Gauge gauge_;
  double cpu_busy_ = 0;
  std::atomic<Deadline> opens_ = kNever;
  std::atomic<Deadline> closes_ = kNever;
};

}  // namespace eleventh::bench
