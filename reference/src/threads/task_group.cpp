#include "eleventh/threads/task_group.h"

#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"
#include "threads/thread.h"

namespace eleventh {

using detail::Thread;

TaskGroup::TaskGroup(TaskGroupOptions options) : options_(options), bindings_(Thread::current().bindings) {
  if (options.timeout == kForever) return;
  timer_ = VirtualThread("task timeout", [this, deadline = deadline_after(options.timeout)] {
    this_thread::sleep_until(deadline);
    cancel(true);
  });
}

TaskGroup::~TaskGroup() {
  if (std::uncaught_exceptions() > exceptions_at_start_) cancel();
  try {
    join();
  } catch (const Cancelled&) {
    // The tasks have ended, and the owner's next cancellation point will throw again.
  }
  timer_.cancel();
  for (const auto& member : members_) {
    if (!member->outcome->thrown || member->outcome->noticed) continue;
    run_logged("a task of a group", [&] {
      try {
        std::rethrow_exception(member->outcome->thrown);
      } catch (const Cancelled&) {
        // An orderly end.
      }
    });
  }
}

void TaskGroup::start(std::shared_ptr<const detail::Failure> outcome, Task task) {
  const std::lock_guard lock(state_);
  VirtualThread thread("task", [this, activity = std::string(Thread::current().activity),
                                transactions = Thread::current().principal().transactions,
                                cancelled = cancelled_, task = std::move(task)]() mutable {
    Thread& self = Thread::current();
    const detail::Override bindings(self.bindings, bindings_);
    const detail::Override inherited(self.activity, activity);
    self.transactions = std::move(transactions);
    if (cancelled) self.cancel();
    task();
  });
  timed_out_ = timed_out_ || overdue_;
  members_.push_back(std::make_unique<Member>(Member{std::move(outcome), std::move(thread)}));
}

void TaskGroup::wait_for_members() {
  std::unique_lock lock(state_);
  for (; joined_ < members_.size(); ++joined_) {
    VirtualThread& thread = members_[joined_]->thread;
    lock.unlock();
    thread.join();
    lock.lock();
  }
}

bool TaskGroup::join() {
  try {
    wait_for_members();
  } catch (const Cancelled&) {
    cancel();
    const CancelShield shield;
    wait_for_members();
    throw;
  }
  const std::lock_guard lock(state_);
  return !timed_out_;
}

void TaskGroup::cancel(bool by_timeout) {
  const std::lock_guard lock(state_);
  if (std::exchange(cancelled_, true)) return;
  overdue_ = by_timeout;
  for (size_t i = joined_; i < members_.size(); ++i) {
    if (by_timeout && !members_[i]->thread.finished()) timed_out_ = true;
    members_[i]->thread.cancel();
  }
}

}  // namespace eleventh
