#include "loadgen/stall/hold/ramp.h"

#include <algorithm>

namespace eleventh::loadgen {

Ramp::Ramp(Experiment& experiment, const Plan& plan)
    : experiment_(&experiment),
      users_(&experiment.users()),
      plan_(plan),
      start_(Clock::now()),
      last_arrival_(start_),
      grew_at_(start_),
      best_(users_->served()),
      losses_before_(users_->ever_ended() + users_->ever_refused()) {}

Ramp::Outcome Ramp::climb() {
  for (Instant now = start_; !reached(now);) {
    if (now >= std::min(grew_at_ + plan_.longest + slowdown(), plan_.deadline)) {
      return judge(now);
    }
    constexpr int kMostBetweenPolls = 16;
    for (int added = 0; added < kMostBetweenPolls && next_arrival(now) <= now; ++added) {
      users_->add();
      last_arrival_ = now;
    }
    Instant wake = next_arrival(now);
    if (plan_.gate != nullptr) {
      plan_.gate->advance(now);
      wake = std::min(next_arrival(now), plan_.gate->due());
    }
    const Instant before = std::exchange(now, experiment_->step(wake));
    observe(now, now - before);
    if (plan_.first) {
      inspect(now);
    }
  }
  return {End::kReached, users_->served(), grew_at_};
}

// A service that has been getting slower with its users, and still served them, is given that much longer.
Duration Ramp::slowdown() const {
  const bool counts = plan_.first && users_->ever_ended() == 0;
  return counts ? 2 * std::max<Duration>(users_->slowest_service() - experiment_->normal(), 0s) : 0s;
}

void Ramp::observe(Instant now, Duration elapsed) {
  const int cleared = plan_.gate != nullptr ? plan_.gate->cleared() : 0;
  if (users_->served() > best_ || cleared > best_cleared_) {
    past_gate_ = past_gate_ && cleared == best_cleared_;
    best_ = std::max(best_, users_->served());
    best_cleared_ = cleared;
    grew_at_ = now;
    inspected_ = false;
    time_at_level_.clear();
    probe_kept_out_ = 0s;
  }
  const Trace* waiter = users_->longest_waiting();
  const Trace* refused = users_->last_refused();
  const Duration late = std::min(experiment_->late(), plan_.longest / 2);
  if ((waiter != nullptr && now - waiter->started > late) ||
      (refused != nullptr && refused->gone >= grew_at_)) {
    time_at_level_[users_->served()] += elapsed;
  }
  if (const auto probed = plan_.gate != nullptr ? plan_.gate->asked_at() : std::nullopt;
      probed && now - *probed > late) {
    probe_kept_out_ += elapsed;
  }
}

void Ramp::inspect(Instant now) {
  const std::optional<Instant> probed = plan_.gate != nullptr ? plan_.gate->asked_at() : std::nullopt;
  // The probe is stuck. A user's own fate is the better evidence, so one more comes in.
  if (probed && now - *probed > experiment_->late() + 100ms && !std::exchange(past_gate_, true) &&
      users_->habits().goal != Milestone::kNone && users_->waiting() == 0) {
    users_->add();
    grew_at_ = now;
  }
  if (now - grew_at_ > plan_.longest / 4 && !inspected_) {
    inspected_ = true;
    if (const int crowd = experiment_->options().crowd; users_->waiting() > 0 && crowd > 0) {
      while (users_->waiting() <= crowd) {
        users_->add();
      }
      experiment_->pause(100ms);
    }
    experiment_->ask_control();
  }
}

// One user's end and another's start can be seen in the wrong order, so after a loss the target
// must hold for a moment. So must it when users count as served before any reply.
bool Ramp::reached(Instant now) {
  if (users_->served() < plan_.target || (plan_.gate != nullptr && !plan_.gate->passed())) {
    full_since_.reset();
    return false;
  }
  full_since_ = full_since_.value_or(now);
  const bool doubtful = users_->ever_ended() + users_->ever_refused() > losses_before_ ||
                        users_->habits().goal == Milestone::kNone;
  return !doubtful || now - *full_since_ > 50ms;
}

// Users come one after another while that is quick, which leaves a single waiter at the cap. For
// a slower service they overlap, within bounds, since each abandoned waiter delays its recovery.
Instant Ramp::next_arrival(Instant now) const {
  const int room = plan_.gate != nullptr ? plan_.gate->level() : plan_.target;
  if (users_->present() >= room) {
    return Instant::max();
  }
  const Trace* waiter = users_->longest_waiting();
  if (waiter == nullptr || (users_->waiting() < plan_.waiters && !users_->congested())) {
    return users_->retry_at();
  }
  const Duration usual = std::max(experiment_->normal(), users_->slowest_service());
  if (users_->congested() || users_->waiting() >= 3 * std::max(users_->served(), 1) ||
      now - waiter->started > 2 * usual + 50ms) {
    return Instant::max();
  }
  const bool gentle = plan_.first && experiment_->normal() < 100ms && users_->served() < 64;
  const Duration spacing = users_->ever_ended() > 0 ? 0s : Duration(1s) / plan_.target;
  return std::max({users_->retry_at(), last_arrival_ + spacing, start_ + (gentle ? 1s : 0s)});
}

Ramp::Outcome Ramp::judge(Instant now) const {
  Duration kept_out{};
  std::pair<int, Duration> usual{0, 0s};
  for (const auto& [level, time] : time_at_level_) {
    kept_out += time;
    if (time > usual.second) {
      usual = {level, time};
    }
  }
  const Duration flat = now - grew_at_;
  const Trace* refused = users_->last_refused();
  const bool late_refusal = refused != nullptr && refused->gone >= grew_at_;
  if ((kept_out > flat / 4 || late_refusal) && usual.second > kept_out / 2) {
    return {End::kUserBlocked, usual.first, grew_at_};
  }
  if (plan_.gate != nullptr && probe_kept_out_ > flat / 4) {
    return {End::kProbeBlocked, plan_.gate->level(), grew_at_};
  }
  const bool touched = best_ >= plan_.target && (plan_.first || kept_out < flat / 4);
  return {touched ? End::kReached : End::kUnsteady, best_, grew_at_};
}

}  // namespace eleventh::loadgen
