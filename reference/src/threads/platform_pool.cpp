#include "threads/platform_pool.h"

#include <stdexcept>

#include "eleventh/threads/this_thread.h"
#include "eleventh/threads/wait_queue.h"
#include "threads/requester.h"
#include "threads/thread.h"

namespace eleventh::detail {

struct PlatformPool::Job {
  void wait() {
    std::unique_lock lock(mutex);
    if (!ended) waiter.wait_and_leave(lock, "a platform thread");
  }
  void end() {
    const std::lock_guard lock(mutex);
    ended = true;
    waiter.wake_one();
  }

  Task task;
  Thread& caller;
  Deadline since = Clock::now();
  SpinLock mutex;
  WaitQueue waiter;
  bool ended = false;
};

PlatformPool::PlatformPool(size_t size, const char* thread_name) : size_(size), thread_name_(thread_name) {
  if (size == 0) throw std::invalid_argument("a pool of platform threads needs at least one");
}

PlatformPool::~PlatformPool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  has_work_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void PlatformPool::run(Task task) {
  Thread& self = Thread::current();
  // The hook runs now and not beside the task, which may use the same connection.
  if (self.park_hook != nullptr) self.park_hook->before_park();
  const Override no_hook(self.park_hook, nullptr);
  const CancelShield shield;
  Job job{std::move(task), self};

  std::unique_lock lock(mutex_);
  if (workers_.size() <= unfinished_ && workers_.size() < size_) {
    pthread_setname_np(workers_.emplace_back([this] { work(); }).native_handle(), thread_name_);
  }
  ++unfinished_;
  jobs_.push_back(&job);
  lock.unlock();
  has_work_.notify_one();
  job.wait();
}

PlatformPool::Job& PlatformPool::take_job() {
  const Deadline now = Clock::now();
  const auto next = order_.newest_first(now - jobs_.front()->since, now) ? jobs_.end() - 1 : jobs_.begin();
  Job& job = **next;
  jobs_.erase(next);
  return job;
}

void PlatformPool::work() {
  std::unique_lock lock(mutex_);
  Thread& self = Thread::current();
  while (true) {
    has_work_.wait(lock, [&] { return closing_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    Job& job = take_job();
    lock.unlock();
    const bool waited_long = Clock::now() - job.since >= Requester::kFirstLook;
    bool in_vain = false;
    {
      const Override bindings(self.bindings, job.caller.bindings);
      const Override activity(self.activity, job.caller.activity);
      const Override principal(self.works_for, &job.caller);
      job.task();
      in_vain = waited_long && Requester::current() != nullptr && Requester::current()->has_left();
      self.renew();
    }
    lock.lock();
    if (in_vain) order_.note_gave_up(Clock::now() - job.since, Clock::now());
    --unfinished_;
    lock.unlock();
    job.end();
    lock.lock();
  }
}

}  // namespace eleventh::detail
