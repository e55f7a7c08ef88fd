#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "eleventh/threads/task.h"
#include "threads/serving_order.h"

namespace eleventh::detail {

// Up to `size` OS threads, started as they are needed, that run work for parked callers. Thread-safe.
class PlatformPool {
 public:
  PlatformPool(size_t size, const char* thread_name);
  // No run() may be in progress.
  ~PlatformPool();

  // Parks until a worker has run `task`, which must not throw, with the caller's scoped values, activity and
  // transactions. Not a cancellation point.
  void run(Task task);

 private:
  struct Job;
  void work();
  Job& take_job();

  const size_t size_;
  const char* const thread_name_;
  // Nobody is woken while it is held. The woken would pre-empt the holder, and all the workers pile up
  // behind.
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::deque<Job*> jobs_;  // The oldest first.
  ServingOrder order_;
  std::vector<std::thread> workers_;
  size_t unfinished_ = 0;
  bool closing_ = false;
};

}  // namespace eleventh::detail
