#include "loadgen/stall/crowd.h"

#include <algorithm>
#include <utility>

namespace eleventh::loadgen {

Crowd::Crowd(EventLoop& loop, Request request)
    : loop_(&loop),
      target_(std::move(request)),
      watcher_([this](Visit& visit, VisitState before) { count(visit, before); }) {}

void Crowd::set_habits(const Habits& habits) {
  habits_ = habits;
  for (Visit& visit : visits_) {
    visit.reconsider();
  }
}

Visit& Crowd::add() {
  Visit& visit = visits_.emplace_back(*loop_, target_, habits_, watcher_, ++arrivals_);
  ++waiting_;
  queue_.push_back(&visit);
  dialing_.push_back(&visit);
  return visit;
}

void Crowd::leave_all() {
  // Waiters go first, or the server would hand them the slots that the holders free.
  for (auto visit = visits_.rbegin(); visit != visits_.rend(); ++visit) {
    visit->leave();
  }
}

void Crowd::clear() {
  leave_all();
  dialing_.clear();
  visits_.clear();
  last_served_ = last_refused_ = nullptr;
}

void Crowd::tend(Instant now) {
  if (!normal_connect_ && !visits_.empty()) {
    normal_connect_ = visits_.front().trace().time_to(Milestone::kNone);
  }
  std::erase_if(dialing_, [](const Visit* visit) { return !visit->dialing(); });
  congested_ = false;
  if (normal_connect_ && !dialing_.empty()) {
    const Duration overdue = 3 * *normal_connect_ + 10ms;
    congested_ = now - dialing_.front()->trace().started > overdue;
    for (Visit* visit : dialing_) {
      visit->redial_if_due(now, overdue);
    }
  }
  if (habits_.slow_reader && now >= next_sip_) {
    next_sip_ = now + 500ms;
    std::ranges::for_each(visits_, &Visit::sip);
  }
}

const Trace* Crowd::longest_waiting() const { return queue_.empty() ? nullptr : &queue_.front()->trace(); }

std::vector<Trace> Crowd::traces() const {
  std::vector<Trace> traces;
  traces.reserve(visits_.size());
  for (const Visit& visit : visits_) {
    traces.push_back(visit.trace());
  }
  return traces;
}

void Crowd::count(Visit& visit, VisitState before) {
  const Trace& trace = visit.trace();
  --(before == VisitState::kWaiting ? waiting_ : served_);
  switch (trace.state) {
    case VisitState::kWaiting:
      ++waiting_;
      queue_.push_back(&visit);
      break;
    case VisitState::kServed:
      ++served_;
      ++ever_served_;
      last_served_ = &trace;
      backoff_ = habits_.goal == Milestone::kNone ? backoff_ : 0s;
      slowest_service_ = std::max(slowest_service_, trace.wait(trace.started));
      if (on_served_) {
        on_served_(trace);
      }
      break;
    case VisitState::kEnded:
    case VisitState::kRefused:
      // With no milestone a user counts as served on arrival, and may be turned away later.
      if (trace.state == VisitState::kEnded && (trace.failure.empty() || habits_.goal != Milestone::kNone)) {
        ++ever_ended_;
        break;
      }
      ++ever_refused_;
      last_refused_ = &trace;
      backoff_ = std::clamp<Duration>(2 * backoff_, 20ms, 250ms);
      retry_at_ = Clock::now() + backoff_;
      break;
    case VisitState::kLeft:
      break;
  }
  while (!queue_.empty() && queue_.front()->state() != VisitState::kWaiting) {
    queue_.pop_front();
  }
}

}  // namespace eleventh::loadgen
