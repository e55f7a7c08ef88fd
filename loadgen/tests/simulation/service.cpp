#include "loadgen/tests/simulation/service.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace eleventh::loadgen::simulation {
namespace {

using enum Observation::Kind;

constexpr Duration kTransit = 100us;
constexpr Duration kBetweenPauses = 12s;
constexpr std::uint64_t kPing = 1;

}  // namespace

SimulatedService::SimulatedService(const Model& model)
    : model_(model),
      random_(model.seed),
      pause_start_(now_ + Distribution{Distribution::Kind::kExponential, kBetweenPauses}.draw(random_)),
      pools_(static_cast<std::size_t>(model.instances), {.free = model.slots}),
      tokens_(model.slots) {}

UserId SimulatedService::start(const UserOptions& options) {
  User& user = users_.emplace_back(User{.id = static_cast<UserId>(users_.size()),
                                        .side_route = options.scenario != 0,
                                        .withheld = options.withheld});
  after(kTransit + jitter(), user, &SimulatedService::connect);
  return user.id;
}

void SimulatedService::release(UserId user) {
  if (User& waiting = users_.at(user);
      std::exchange(waiting.withheld, false) && std::exchange(waiting.waiting, false)) {
    ask(waiting);
  }
}

void SimulatedService::repeat(UserId user) { ask(users_.at(user)); }

void SimulatedService::stop(UserId user) {
  User& leaver = users_.at(user);
  leaver.gone = true;
  if (model_.fault == Fault::kHeldSlot && !model_.notices_late) {
    give_back(leaver);
  }
}

std::span<const Observation> SimulatedService::wait(Instant deadline) {
  while (observations_.empty() && !events_.empty() && past_pause(events_.top().at) <= deadline) {
    const Event event = events_.top();
    events_.pop();
    now_ = std::max(now_, past_pause(event.at));
    if (event.wait == 0 || (event.user->waiting && event.user->waits == event.wait)) {
      (this->*event.step)(*event.user);
    }
  }
  now_ = observations_.empty() ? std::max(now_, deadline) : now_;
  returned_ = std::exchange(observations_, {});
  std::erase_if(returned_, [&](const Observation& seen) { return users_[seen.user].gone; });
  return returned_;
}

void SimulatedService::after(Duration delay, User& user, Step step, int wait) {
  events_.push({now_ + delay, ++order_, &user, step, wait});
}

Duration SimulatedService::jitter() {
  return Distribution{Distribution::Kind::kExponential, model_.jitter}.draw(random_);
}

Instant SimulatedService::past_pause(Instant at) {
  while (now_ > pause_start_ + model_.pause + 1s) {
    pause_start_ += model_.pause + Distribution{Distribution::Kind::kUniform, kBetweenPauses}.draw(random_);
  }
  return at > pause_start_ ? std::max(at, pause_start_ + model_.pause) : at;
}

void SimulatedService::tell(User& user, Observation::Kind kind, std::uint64_t digest) {
  observations_.push_back({.at = now_,
                           .user = user.id,
                           .kind = kind,
                           .stream = model_.stream && !user.side_route,
                           .status = 200,
                           .bytes = kind == kData ? 20U : 0U,
                           .digest = digest});
}

void SimulatedService::send_headers(User& user) {
  if (!std::exchange(user.has_headers, true)) {
    tell(user, kHeaders);
  }
}

void SimulatedService::refuse(User& user, int status) {
  const bool in_band = user.has_headers;
  observations_.push_back({.at = now_,
                           .user = user.id,
                           .kind = kFailure,
                           .failure = in_band ? Failure::kRefused : Failure::kStatus,
                           .status = in_band ? 200 : status,
                           .reason = in_band ? "an error event" : fmt::format("HTTP {}", status)});
  give_back(user);
}

void SimulatedService::acquire(User& user, Step then) {
  Pool& pool = pools_[user.instance];
  if (pool.free > 0) {
    --pool.free;
    ++user.slots;
    (this->*then)(user);
    return;
  }
  user.waiting = true;
  pool.waiters.push_back({.user = &user, .step = then, .wait = ++user.waits});
  if (model_.gives_up) {
    after(*model_.gives_up, user, &SimulatedService::time_out, user.waits);
  }
  if (model_.pings_waiters) {
    after(1s, user, &SimulatedService::ping, user.waits);
  }
}

void SimulatedService::give_back(User& user) {
  Pool& pool = pools_[user.instance];
  pool.free += std::exchange(user.slots, 0);
  while (pool.free > 0 && !pool.waiters.empty()) {
    const Event waiter = pool.waiters.front();
    pool.waiters.pop_front();
    if (waiter.user->waits == waiter.wait && std::exchange(waiter.user->waiting, false)) {
      --pool.free;
      ++waiter.user->slots;
      after(0s, *waiter.user, waiter.step);
    }
  }
}

bool SimulatedService::takes_token() {
  tokens_ = std::min<double>(
      tokens_ + (model_.per_second * to_seconds(now_ - std::exchange(tokens_at_, now_))), model_.slots);
  const bool has_one = tokens_ >= 1;
  tokens_ -= has_one ? 1 : 0;
  return has_one;
}

void SimulatedService::connect(User& user) {
  tell(user, kConnected);
  if (user.withheld) {
    user.waiting = true;
    tell(user, kReady);
  } else {
    ask(user);
  }
}

void SimulatedService::ask(User& user) {
  tell(user, kBegan);
  user.has_headers = false;
  after(kTransit, user, &SimulatedService::arrive);
}

void SimulatedService::arrive(User& user) {
  if (user.side_route) {
    send_headers(user);
    tell(user, kEnd);
    return;
  }
  // The trial is spared: its failure is a mistake in the request, as far as anybody can tell.
  if (arrivals_ > 0 && std::bernoulli_distribution(model_.stray_errors)(random_)) {
    refuse(user, 500);
    return;
  }
  user.instance = (model_.random_balancing ? random_() : arrivals_) % pools_.size();
  ++arrivals_;
  if (model_.fault == Fault::kRateLimit && !takes_token()) {
    refuse(user, model_.seed % 2 == 0 ? 429 : 503);
    return;
  }
  if (model_.greeting != Greeting::kNone) {
    send_headers(user);
  }
  if (model_.greeting == Greeting::kEvent) {
    tell(user, kData, random_());
  }
  if (model_.fault == Fault::kNone || model_.fault == Fault::kRateLimit) {
    work(user);
  } else {
    acquire(user, &SimulatedService::work);
  }
}

void SimulatedService::time_out(User& user) {
  user.waiting = false;
  refuse(user, 503);
}

void SimulatedService::ping(User& user) {
  if (!user.gone) {
    tell(user, kData, kPing);
    after(1s, user, &SimulatedService::ping, user.waits);
  }
}

void SimulatedService::work(User& user) {
  if (user.gone && model_.stream && !model_.notices_late) {
    give_back(user);
    return;
  }
  const Step next =
      model_.fault == Fault::kDeadlock ? &SimulatedService::ask_for_second : &SimulatedService::finish_reply;
  if (model_.shared_clock) {
    while (next_tick_ <= now_) {
      next_tick_ += model_.gap.draw(random_);
    }
    after(next_tick_ - now_ + jitter(), user, &SimulatedService::send_event);
  } else {
    after(model_.work.draw(random_) + jitter(), user, model_.stream ? &SimulatedService::send_event : next);
  }
}

void SimulatedService::ask_for_second(User& user) { acquire(user, &SimulatedService::finish_reply); }

void SimulatedService::finish_reply(User& user) {
  send_headers(user);
  tell(user, kData);
  tell(user, kEnd);
  user.slots = model_.fault == Fault::kLeak ? 0 : user.slots;
  give_back(user);
}

void SimulatedService::borrow(User& user) { acquire(user, &SimulatedService::work); }

void SimulatedService::send_event(User& user) {
  send_headers(user);
  tell(user, kData, random_());
  const bool ends = ++user.events == model_.events;
  if (ends) {
    tell(user, kEnd);
  }
  if (ends || user.gone || model_.fault == Fault::kBorrowedSlot) {
    give_back(user);
  }
  if (ends || user.gone) {
    return;
  }
  if (model_.fault == Fault::kBorrowedSlot) {
    after(model_.gap.draw(random_), user, &SimulatedService::borrow);
  } else if (model_.shared_clock) {
    work(user);
  } else if (model_.gap.mean > 0s) {
    after(model_.gap.draw(random_) + jitter(), user, &SimulatedService::send_event);
  }
}

}  // namespace eleventh::loadgen::simulation
