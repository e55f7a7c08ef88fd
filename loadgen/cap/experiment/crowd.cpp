#include "loadgen/cap/experiment/crowd.h"

#include <algorithm>
#include <utility>

#include "loadgen/cap/judge/refusals.h"

namespace eleventh::loadgen::cap {
namespace {

using enum Habit::Then;

// Somebody who was turned away asks again after this, or later if that keeps all such retries to 500 a
// second.
constexpr Duration kRetryPause = 100ms;
constexpr Duration kRetrySpacing = 2ms;
// The first user's stream shows whether messages vary once it has had so many.
constexpr int kMessagesToCompare = 4;

UserOptions options_for(const Visit& visit, const Habit& habit) {
  UserOptions options{.number = static_cast<std::uint64_t>(visit.user),

                      .slow_reader = habit.slow_reader,
                      .withheld = habit.withheld,
                      .redial = true};
  switch (visit.role) {
    case Role::kProbe:
    case Role::kControl:
      options.scenario = visit.role == Role::kProbe ? kProbeScenario : kControlScenario;
      options.number = 1;
      break;
    case Role::kOwnConnection:
      options.connection = ~static_cast<std::uint32_t>(visit.index);  // Far from the client's own numbers.
      break;
    case Role::kWithoutCookie:
      options.anonymous = true;
      break;
    case Role::kFirstCredential:
    case Role::kSecondCredential:
      options.number = visit.role == Role::kFirstCredential ? 1 : 2;
      break;
    case Role::kUser:
      break;
  }
  return options;
}

}  // namespace

Visit& Crowd::send(Role role, const Habit& habit, int refusals_before) {
  const Instant now = client_->now();
  Visit visit{.index = lives_.size(),
              .user = ++arrivals_[role],
              .role = role,
              .started = now,
              .asked = now,
              .refusals_in_a_row = refusals_before};
  const UserId id = client_->start(options_for(visit, habit));
  first_id_ = lives_.empty() ? id : first_id_;
  lives_.push_back({habit});
  return record_->visits.emplace_back(std::move(visit));
}

void Crowd::leave(Visit& visit) {
  visit.left = visit.left || !visit.gone;
  close(visit, client_->now());
}

void Crowd::close(Visit& visit, Instant at) {
  if (!visit.gone) {
    visit.gone = at;
    client_->stop(first_id_ + static_cast<UserId>(visit.index));
  }
}

void Crowd::adopt(Visit& visit) {
  if (!visit.gone) {
    lives_[visit.index].member = next_member_;
    members_[next_member_++] = {&visit};
  }
}

void Crowd::visit_again(int key) {
  Member& member = members_.at(key);
  const Visit* before = member.visit;
  const bool refused = before != nullptr && before->failure;
  if (before != nullptr && !refused) {
    member.best = std::max(member.best, before->progress(*before->gone));
  }
  member.visit = &send(role_, habit_, refused ? before->refusals_in_a_row : 0);
  lives_.back().member = key;
  if (habit_.withheld && refused) {
    client_->release(first_id_ + static_cast<UserId>(member.visit->index));
  }
}

Crowd::Members::iterator Crowd::remove(Members::iterator member) {
  retiring_ -= member->second.retiring ? 1 : 0;
  leave(*member->second.visit);
  return members_.erase(member);
}

void Crowd::resize(int members) {
  while (size() < members) {
    members_[next_member_] = {};
    visit_again(next_member_++);
  }
  for (auto member = members_.end(); size() > members;) {
    --member;
    if (member->second.retiring) {
      continue;
    }
    if (habit_.then == kAskAgain && !member->second.visit->gone) {
      member->second.retiring = true;
      ++retiring_;
    } else {
      member = remove(member);
    }
  }
}

void Crowd::leave_all() {
  members_.clear();
  retiring_ = 0;
  for (std::size_t index = oldest_present(); index < lives_.size(); ++index) {
    leave(record_->visits[index]);
  }
}

void Crowd::release_all() {
  for (const auto& [key, member] : members_) {
    client_->release(first_id_ + static_cast<UserId>(member.visit->index));
  }
}

int Crowd::short_of(Milestone milestone) const {
  return static_cast<int>(std::ranges::count_if(members_, [&](const auto& entry) {
    const Member& member = entry.second;
    return member.best < milestone && (member.visit->failure || !member.visit->reached(milestone));
  }));
}

std::size_t Crowd::oldest_present() {
  while (oldest_present_ < lives_.size() && record_->visits[oldest_present_].gone) {
    ++oldest_present_;
  }
  return oldest_present_;
}

void Crowd::step(Instant deadline) {
  for (const Observation& seen :
       client_->wait(retries_.empty() ? deadline : std::min(deadline, retries_.begin()->first))) {
    observe(seen);
  }
  while (!retries_.empty() && retries_.begin()->first <= client_->now()) {
    if (const int key = retries_.extract(retries_.begin()).mapped(); members_.contains(key)) {
      visit_again(key);
    }
  }
}

void Crowd::observe(const Observation& seen) {
  using enum Observation::Kind;
  Visit& visit = record_->visits.at(seen.user - first_id_);
  if (visit.gone) {
    return;
  }
  Live& live = lives_[visit.index];
  if (seen.kind == kFailure) {
    on_failure(seen, visit, live);
  } else if (seen.kind == kConnected) {
    visit.connected = visit.connected.value_or(seen.at);
  } else if (!seen.measured) {
    return;
  } else if (seen.kind == kBegan && visit.deliveries.empty()) {
    visit.asked = seen.at;
  } else if (seen.kind == kReady) {
    visit.ready = true;
  } else if (seen.kind == kHeaders) {
    visit.status = seen.status;
    visit.stream = seen.stream;
    if (!visit.headers && (seen.status < 300 || visit.role == Role::kControl)) {
      visit.headers = seen.at;
      visit.connected = visit.connected.value_or(seen.at);
    }
  } else if (seen.kind == kData) {
    on_data(seen, visit, live);
  } else if (seen.kind == kEnd) {
    on_end(seen, visit, live);
  } else if (seen.kind == kClosed && live.habit.then == kIdle) {
    close(visit, seen.at);
    follow_up(live);
  }
  if (!visit.gone && live.habit.then == kHangUp && visit.reached(record_->baseline->milestone)) {
    leave(visit);
    follow_up(live);
  }
}

// A message that only repeats the one before is a heartbeat, where the first user's messages mostly vary.
bool Crowd::is_heartbeat(const Observation& seen, const Visit& visit, Live& live) {
  const bool repeat = seen.stream && std::exchange(live.last_digest, seen.digest) == seen.digest;
  if (visit.role == Role::kUser && visit.user == 1) {
    ++first_user_messages_;
    first_user_repeats_ += repeat ? 1 : 0;
  }
  return repeat && first_user_messages_ >= kMessagesToCompare &&
         4 * first_user_repeats_ < first_user_messages_;
}

void Crowd::deliver(Visit& visit, Instant at) {
  visit.connected = visit.connected.value_or(at);
  visit.headers = visit.headers.value_or(at);
  visit.deliveries.push_back(at);
  ++deliveries_;
}

void Crowd::on_data(const Observation& seen, Visit& visit, Live& live) {
  visit.bytes += seen.bytes;
  visit.stream = seen.stream;
  if ((live.habit.then == kListen || live.habit.then == kHangUp) && !is_heartbeat(seen, visit, live)) {
    deliver(visit, seen.at);
    visit.refusals_in_a_row = visit.deliveries.size() > kEventsOfARefusal ? 0 : visit.refusals_in_a_row;
  }
}

void Crowd::on_end(const Observation& seen, Visit& visit, const Live& live) {
  const Habit::Then then = live.habit.then;
  if (then == kListen && live.member != 0 && visit.deliveries.size() <= kEventsOfARefusal) {
    const Visit& first = *members_.begin()->second.visit;
    if (!first.gone && first.deliveries.size() > 2 * kEventsOfARefusal && first.stream) {
      Observation refusal = seen;
      refusal.failure = Failure::kRefused;
      refusal.reason = "the stream ended as soon as it began";
      on_failure(refusal, visit, live);
      return;
    }
  }
  visit.completed = seen.at;
  visit.refusals_in_a_row = 0;
  if (then != kListen || visit.deliveries.empty()) {
    deliver(visit, seen.at);
  }
  const auto member = members_.find(live.member);
  if (then == kAskAgain && member != members_.end() && !member->second.retiring) {
    client_->repeat(seen.user);
  } else if (then != kIdle) {
    close(visit, seen.at);
    follow_up(live);
  }
}

void Crowd::on_failure(const Observation& seen, Visit& visit, const Live& live) {
  visit.failure = seen;
  visit.status = seen.status;
  if (seen.failure == Failure::kStatus && seen.measured && seen.status == live.habit.accepted_status &&
      !timed_out(*record_, visit)) {
    visit.failure.reset();
    on_end(seen, visit, live);
    return;
  }
  ++visit.refusals_in_a_row;
  close(visit, seen.at);
  follow_up(live);
}

// Decides what the member does whose visit has just ended.
void Crowd::follow_up(const Live& live) {
  const auto member = members_.find(live.member);
  if (member == members_.end()) {
    return;
  }
  const Visit& visit = *member->second.visit;
  const bool refused = turned_away(*record_, visit);
  if (member->second.retiring || (live.habit.once() && (refused || !visit.failure))) {
    remove(member);
  } else if (refused) {
    retries_.emplace(client_->now() + std::max(kRetryPause, kRetrySpacing * std::ssize(retries_)),
                     member->first);
  } else {
    visit_again(member->first);
  }
}

}  // namespace eleventh::loadgen::cap
