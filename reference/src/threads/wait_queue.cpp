#include "eleventh/threads/wait_queue.h"

#include "eleventh/threads/this_thread.h"
#include "threads/thread.h"

namespace eleventh::detail {

struct WaitQueue::Waiter {
  Thread* thread;
  void* note;
  Waiter* previous;
  Waiter* next = nullptr;
  bool woken = false;
};

bool WaitQueue::wait(std::unique_lock<SpinLock>& lock, const char* reason, Deadline deadline, void* note) {
  Thread& self = Thread::current();
  Waiter waiter{&self, note, last_};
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
    lock.lock();
  }
  return true;
}

void* WaitQueue::first_note() const { return first_ != nullptr ? first_->note : nullptr; }

Thread* WaitQueue::wake_one() {
  if (first_ == nullptr) return nullptr;
  Waiter& waiter = *first_;
  remove(waiter);
  waiter.woken = true;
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
