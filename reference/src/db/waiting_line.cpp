#include "db/waiting_line.h"

#include "eleventh/threads/this_thread.h"
#include "threads/requester.h"

namespace eleventh::detail {
namespace {

// After this long, a request that keeps coming back takes its turn like any other.
constexpr Duration kLongestPrecedence = std::chrono::seconds(1);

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
  Deadline look_at = requester != nullptr ? waiter.since + Requester::kFirstLook : kNever;
  std::exception_ptr reason_to_leave;
  waiter.under_way = requester != nullptr && requester->first_served() != kNever &&
                     waiter.since - requester->first_served() < kLongestPrecedence;
  list_of(waiter).push_back(waiter);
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
      look_at = now + std::max(Requester::kFirstLook, (now - waiter.since) / 8);
    }
    lock.lock();
  }
  return true;
}

void WaitingLine::note_abandoned(Duration waited) {
  ++abandoned_;
  order_.note_gave_up(waited, Clock::now());
}

void WaitingLine::give_up(Waiter& waiter) {
  list_of(waiter).erase(list_of(waiter).iterator_to(waiter));
  const Deadline now = Clock::now();
  order_.note_gave_up(now - waiter.since, now);
}

WaitingLine::Waiter* WaitingLine::next(Deadline now) {
  while (size() > 0) {
    Waiter& chosen = !under_way_.empty()                                      ? under_way_.front()
                     : order_.newest_first(now - waiters_.front().since, now) ? waiters_.back()
                                                                              : waiters_.front();
    if (!chosen.thread.is_held_up() || Thread::current().is_held_up()) return &chosen;
    wake(chosen);
  }
  return nullptr;
}

void WaitingLine::wake(Waiter& waiter) {
  list_of(waiter).erase(list_of(waiter).iterator_to(waiter));
  waiter.thread.unpark();
}

void WaitingLine::wake_all() {
  while (!under_way_.empty()) wake(under_way_.front());
  while (!waiters_.empty()) wake(waiters_.front());
}

}  // namespace eleventh::detail
