// Runs at most n tasks at once.
//
//   VirtualThreadManager exports(4);
//   exports.submit([] { write_report(); });
//
// Each task gets its thread at once and waits for a permit inside it, so n limits the tasks that run and not
// the threads that exist.
#pragma once

#include <cstddef>
#include <mutex>
#include <string>

#include "eleventh/threads/semaphore.h"
#include "eleventh/threads/task.h"

namespace eleventh {

// Thread-safe.
class VirtualThreadManager {
 public:
  // A `limit` of 0 means none. `name` names the threads.
  explicit VirtualThreadManager(size_t limit, std::string name = "managed");
  // Parks until every task has ended.
  ~VirtualThreadManager();

  // Never parks. What the task throws is logged.
  void submit(Task task);
  // Parks until no task runs or waits; false on timeout. A cancellation point.
  bool wait_idle(Duration timeout = kForever);

  // Threads that are inside their task, and those that have started but have no permit yet.
  size_t running() const { return limit_ - permits_.available(); }
  size_t waiting() const { return permits_.waiting(); }

 private:
  void finish_one();

  const size_t limit_;
  const std::string name_;
  Semaphore permits_;
  detail::SpinLock state_;
  detail::WaitQueue idle_waiters_;
  size_t unfinished_ = 0;
};

}  // namespace eleventh
