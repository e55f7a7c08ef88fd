// WaitQueue and the primitives over it. Each hands over directly to the first waiter, so nobody can barge in.
//
// They share a file so that a wait can be inlined: after a switch of stacks, each return is mispredicted.

#include "eleventh/threads/condition_variable.h"
#include "eleventh/threads/event.h"
#include "eleventh/threads/semaphore.h"
#include "eleventh/threads/this_thread.h"
#include "eleventh/threads/wait_queue.h"
#include "threads/thread.h"

namespace eleventh::detail {

struct WaitQueue::Waiter {
  Thread* thread;
  Waiter* previous;
  Waiter* next = nullptr;
  std::atomic<bool> woken = false;
};

bool WaitQueue::wait(std::unique_lock<SpinLock>& lock, const char* reason, Deadline deadline) {
  if (!wait_and_leave(lock, reason, deadline)) return false;
  lock.lock();
  return true;
}

bool WaitQueue::wait_and_leave(std::unique_lock<SpinLock>& lock, const char* reason, Deadline deadline) {
  Thread& self = Thread::current();
  Waiter waiter{&self, last_};
  (last_ != nullptr ? last_->next : first_) = &waiter;
  last_ = &waiter;
  ++size_;
  while (!waiter.woken) {
    const bool cancelled = self.should_cancel();
    if (cancelled || (deadline != kNever && Clock::now() >= deadline)) {
      remove(waiter);
      if (cancelled) throw Cancelled();
      return false;
    }
    lock.unlock();
    self.park(reason, deadline);
    if (waiter.woken) {
      lock.mutex()->await_release();
      return true;
    }
    lock.lock();
  }
  lock.unlock();
  return true;
}

Thread* WaitQueue::wake_one() {
  if (first_ == nullptr) return nullptr;
  Waiter& waiter = *first_;
  remove(waiter);
  waiter.woken.store(true, std::memory_order_release);
  waiter.thread->unpark();
  return waiter.thread;
}

void WaitQueue::wake_all() {
  while (first_ != nullptr) wake_one();
}

void WaitQueue::remove(Waiter& waiter) {
  (waiter.previous != nullptr ? waiter.previous->next : first_) = waiter.next;
  (waiter.next != nullptr ? waiter.next->previous : last_) = waiter.previous;
  --size_;
}

}  // namespace eleventh::detail

namespace eleventh {

using detail::Thread;

bool Mutex::take_if_free(Thread* self) {
  if (owner_ != nullptr && owner_ != self) return false;
  owner_ = self;
  ++depth_;
  return true;
}

[[gnu::flatten]] void Mutex::lock() {
  std::unique_lock lock(state_);
  if (take_if_free(&Thread::current())) return;
  const CancelShield shield;
  waiters_.wait_and_leave(lock, "a mutex");
}

bool Mutex::try_lock() {
  const std::lock_guard lock(state_);
  return take_if_free(&Thread::current());
}

void Mutex::require_owner() const {
  if (owner_ != &Thread::current()) throw std::logic_error("this thread does not hold the mutex");
}

// The next owner holds it from this moment, and not only once it has woken: its park hook may try the lock.
void Mutex::pass_on() {
  owner_ = waiters_.wake_one();
  depth_ = owner_ != nullptr ? 1 : 0;
}

void Mutex::unlock() {
  const std::lock_guard lock(state_);
  require_owner();
  if (--depth_ == 0) pass_on();
}

size_t Mutex::release_all() {
  const std::lock_guard lock(state_);
  require_owner();
  const size_t depth = depth_;
  pass_on();
  return depth;
}

void Mutex::reacquire(size_t depth) {
  lock();
  depth_ = depth;
}

bool ConditionVariable::wait_once(Mutex& mutex, Deadline deadline) {
  std::unique_lock lock(state_);
  const size_t depth = mutex.release_all();
  const auto relock = [&] {
    lock.unlock();
    mutex.reacquire(depth);
  };
  try {
    const bool notified = waiters_.wait(lock, "a condition", deadline);
    relock();
    return notified;
  } catch (const Cancelled&) {
    relock();
    throw;
  }
}

void ConditionVariable::notify_one() {
  const std::lock_guard lock(state_);
  waiters_.wake_one();
}

void ConditionVariable::notify_all() {
  const std::lock_guard lock(state_);
  waiters_.wake_all();
}

[[gnu::flatten]] bool Semaphore::acquire_until(Deadline deadline) {
  std::unique_lock lock(state_);
  if (available_ == 0) return waiters_.wait_and_leave(lock, "a permit", deadline);
  --available_;
  return true;
}

bool Semaphore::try_acquire() {
  const std::lock_guard lock(state_);
  if (available_ == 0) return false;
  --available_;
  return true;
}

[[gnu::flatten]] void Semaphore::release() {
  const std::lock_guard lock(state_);
  if (waiters_.wake_one() == nullptr) ++available_;
}

size_t Semaphore::available() const {
  const std::lock_guard lock(state_);
  return available_;
}

size_t Semaphore::waiting() const {
  const std::lock_guard lock(state_);
  return waiters_.size();
}

Permit::Permit(Semaphore& semaphore, Duration timeout) : semaphore_(semaphore) {
  if (!semaphore.try_acquire_for(timeout)) throw TimedOut("no permit came free in time");
}

void Event::set() {
  const std::lock_guard lock(state_);
  set_ = true;
  waiters_.wake_all();
}

bool Event::is_set() const {
  const std::lock_guard lock(state_);
  return set_;
}

bool Event::wait_until(Deadline deadline) {
  std::unique_lock lock(state_);
  return set_ || waiters_.wait_and_leave(lock, "an event", deadline);
}

}  // namespace eleventh
