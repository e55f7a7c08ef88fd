#include "db/waiting_line.h"

#include "eleventh/threads/this_thread.h"
#include "lifecycle/requester.h"

namespace eleventh::detail {
namespace {

// Null while the requester is there.
std::exception_ptr departure_of(Requester& requester) {
  try {
    requester.throw_if_gone();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

bool WaitingLine::wait(std::unique_lock<SpinLock>& lock, Waiter& waiter, Deadline deadline) {
  Requester* requester = waiter.thread.shields == 0 ? Requester::current() : nullptr;
  Deadline look_at = requester != nullptr ? waiter.since + kFirstLookForClient : kNever;
  std::exception_ptr reason_to_leave;
  waiters_.push_back(waiter);
  for (Deadline now = waiter.since; waiter.is_linked();) {
    if (waiter.thread.should_cancel()) reason_to_leave = std::make_exception_ptr(Cancelled());
    if (reason_to_leave || now >= deadline) {
      give_up(waiter);
      if (!reason_to_leave) return false;
      ++abandoned_;
      std::rethrow_exception(reason_to_leave);
    }
    lock.unlock();
    waiter.thread.park("a database connection from the pool", std::min(deadline, look_at));
    now = Clock::now();
    if (now >= look_at) {
      reason_to_leave = departure_of(*requester);
      // Ever less often, so that a long line costs little.
      look_at = now + std::max(kFirstLookForClient, (now - waiter.since) / 8);
    }
    lock.lock();
  }
  return true;
}

void WaitingLine::give_up(Waiter& waiter) {
  waiters_.erase(waiters_.iterator_to(waiter));
  const Deadline now = Clock::now();
  order_.note_gave_up(now - waiter.since, now);
}

WaitingLine::Waiter* WaitingLine::next(Deadline now) {
  if (waiters_.empty()) return nullptr;
  return order_.newest_first(now - waiters_.front().since, now) ? &waiters_.back() : &waiters_.front();
}

void WaitingLine::wake(Waiter& waiter) {
  waiters_.erase(waiters_.iterator_to(waiter));
  waiter.thread.unpark();
}

void WaitingLine::wake_all() {
  while (!waiters_.empty()) wake(waiters_.front());
}

}  // namespace eleventh::detail
