// Fan-out: one thread for each task, none of which outlives the group.
//
//   TaskGroup group({.timeout = 2s});
//   auto& price = group.spawn([&] { return fetch_price(); });
//   auto& stock = group.spawn([&] { return fetch_stock(); });
//   group.join();
//   use(price.get(), stock.get());
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "eleventh/threads/outcome.h"
#include "eleventh/threads/scoped_value.h"
#include "eleventh/threads/virtual_thread.h"

namespace eleventh {

struct TaskGroupOptions {
  Duration timeout = kForever;     // From the group's creation; tasks still running then are cancelled.
  bool cancel_on_failure = false;  // The first failure cancels the other tasks.
};

// spawn() and cancel() may be called by the owner or by the tasks; join() only by the owner.
// Tasks see the scoped values that were bound when the group was made. One that is spawned inside a
// transaction cannot use that transaction's pool.
class TaskGroup {
 public:
  explicit TaskGroup(TaskGroupOptions options = {});
  // Waits for every task, after cancelling them if the owner is unwinding or is cancelled itself.
  // A failure that nobody looked at is logged.
  ~TaskGroup();

  // Never parks. The outcome lives as long as the group, and may be read after join().
  template <class F>
  Outcome<std::invoke_result_t<F&>>& spawn(F function) {
    auto outcome = std::make_shared<Outcome<std::invoke_result_t<F&>>>();
    start({outcome, static_cast<const detail::Failure*>(outcome.get())},
          [this, result = outcome.get(), function = std::move(function)]() mutable {
            if (!result->capture(function) && options_.cancel_on_failure) cancel();
          });
    return *outcome;
  }

  // Parks until every task has ended; false if the timeout cancelled some. A cancellation point, which passes
  // the cancellation on to the tasks and waits for them before it throws.
  bool join();
  // Also covers tasks spawned later.
  void cancel() { cancel(false); }

 private:
  struct Member {
    std::shared_ptr<const detail::Failure> outcome;
    VirtualThread thread;
  };

  void start(std::shared_ptr<const detail::Failure> outcome, Task task);
  void wait_for_members();
  void cancel(bool by_timeout);

  const TaskGroupOptions options_;
  const detail::Binding* bindings_;
  const int exceptions_at_start_ = std::uncaught_exceptions();
  std::mutex state_;
  std::vector<std::unique_ptr<Member>> members_;
  size_t joined_ = 0;
  bool cancelled_ = false;
  bool overdue_ = false;
  bool timed_out_ = false;
  VirtualThread timer_;
};

}  // namespace eleventh
