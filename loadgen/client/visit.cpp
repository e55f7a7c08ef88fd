#include "loadgen/client/visit.h"

#include <fmt/format.h>

#include <algorithm>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"
#include "loadgen/request/secrets.h"

namespace eleventh::loadgen {
namespace {

constexpr int kSwitchingProtocols = 101;

// Advice for a status that says the request itself is wrong, or null.
const char* advice_for(int status) {
  switch (status) {
    case 401:
    case 403:
    case 407:
      return "it needs credentials; pass them with -H, --cookie or --curl";
    case 404:
      return "it was not found; check the path";
    case 405:
      return "the method is not allowed; choose one with -X";
    case 426:
      return "it wants an upgrade; for a WebSocket write ws:// or wss://";
    default:
      return nullptr;
  }
}

}  // namespace

Visit::Visit(EventLoop& loop, const Target& target, const Habits& habits, const Watcher& watcher, int user)
    : target_(&target),
      habits_(&habits),
      watcher_(&watcher),
      connection_(loop, target, *this, habits.slow_reader),
      dialed_(Clock::now()) {
  trace_.user = user;
  trace_.started = dialed_;
  connection_.request(static_cast<std::uint64_t>(user));
}

void Visit::redial_if_due(Instant now, Duration first) {
  // Users who were dropped together come back at different times.
  const Duration spread = first * (trace_.user * 37 % 64) / 32;
  if (dialing() && now - dialed_ > (first + spread) * (1U << std::min(redials_, 3U))) {
    ++redials_;
    dialed_ = now;
    connection_.redial_if_unanswered();
  }
}

void Visit::release() {
  if (present()) {
    trace_.started = Clock::now();
    connection_.release();
  }
}

void Visit::leave() {
  if (present()) {
    change(VisitState::kLeft);
  }
}

void Visit::reconsider() {
  if (state() == VisitState::kServed && !trace_.time_to(habits_->goal)) {
    trace_.served.reset();
    change(VisitState::kWaiting);
  }
  advance();
}

void Visit::check_as_trial(bool errors_expected) const {
  const Request& request = target_->request();
  const int status = trace_.status;
  const bool accepted = status == habits_->accepted_status;
  std::string cause;
  if (status / 100 == 3 && !is_success(status)) {
    cause = fmt::format("HTTP {}: it redirects to {}; aim at that address, or log in first", status,
                        request.scrub(mask_url(location_)));
  } else if (const char* advice = advice_for(status); advice != nullptr && !accepted) {
    cause = fmt::format("HTTP {}: {}", status, advice);
  } else if (request.url.websocket() && status / 100 == 2) {
    cause = fmt::format("HTTP {} and no upgrade: it is not a WebSocket", status);
  } else if (!trace_.failure.empty() && (is_success(status) || status == 0 || !errors_expected)) {
    cause = trace_.failure;
  } else {
    return;
  }
  throw NoJudgement(fmt::format("the trial request to {} failed: {}", request.url.masked(), cause));
}

void Visit::on_connected() {
  trace_.connected = Clock::now();
  advance();
}

void Visit::on_head(const ResponseHead& head) {
  trace_.headers = Clock::now();
  trace_.status = head.status;
  trace_.messages = head.event_stream || head.status == kSwitchingProtocols;
  location_ = head.location;
  const bool accepted = habits_->accepted_status == Habits::kAnyStatus ||
                        (habits_->accepted_status == head.status &&
                         *trace_.headers - trace_.started <= habits_->accepted_within);
  if (!is_success(head.status) && !accepted) {
    trace_.failure = fmt::format("HTTP {}", head.status);
  }
}

void Visit::on_body(std::string_view bytes) {
  trace_.body_bytes += bytes.size();
  bool data = false;
  if (!trace_.messages) {
    data = !trim(bytes).empty();
  } else {
    const std::uint64_t before = events_.events() + frames_.messages();
    if (trace_.status == kSwitchingProtocols) {
      frames_.feed(bytes);
    } else {
      events_.feed(bytes);
    }
    data = events_.events() + frames_.messages() > before;
  }
  if (events_.opened_with_error() && habits_->accepted_status == 0) {
    trace_.failure = "an error event";
  } else if (data) {
    trace_.last_data = Clock::now();
    trace_.first_data = trace_.first_data.value_or(*trace_.last_data);
    ++trace_.deliveries;
  }
}

void Visit::on_read() {
  if (trace_.status == kSwitchingProtocols) {
    if (!std::exchange(greeted_, true) && target_->request().body) {
      const auto user = static_cast<std::uint64_t>(trace_.user);
      connection_.send(websocket_text_frame(target_->wire().body(user)));
    }
    if (const std::string pong = frames_.take_pong(); !pong.empty()) {
      connection_.send(pong);
    }
  }
  if (frames_.close_code() != 0) {
    if (!trace_.first_data) {
      trace_.failure = fmt::format("WebSocket closed with code {}", frames_.close_code());
    }
    connection_.close();
    on_complete();
    return;
  }
  connection_.pause(habits_->slow_reader && trace_.first_data);
  advance();
}

void Visit::on_complete() {
  trace_.completed = Clock::now();
  if (trace_.failure.empty() && !trace_.time_to(habits_->goal)) {
    trace_.failure = "a response that ended with no data";
  }
  advance();
}

void Visit::on_failure(std::string_view reason) {
  if (trace_.failure.empty()) {
    trace_.failure = reason;
  }
  advance();
}

void Visit::on_idle_close() { advance(); }

void Visit::advance() {
  const bool failed = !trace_.failure.empty();
  if (state() == VisitState::kWaiting) {
    const auto took = trace_.time_to(habits_->goal);
    if (failed) {
      change(VisitState::kRefused);
    } else if (took) {
      trace_.served = trace_.started + *took;
      change(VisitState::kServed);
    }
  }
  if (state() != VisitState::kServed) {
    return;
  }
  if (failed || connection_.closed() ||
      (trace_.completed && habits_->once_served != Habits::Then::kStayConnected)) {
    change(VisitState::kEnded);
  } else if (habits_->once_served == Habits::Then::kLeave) {
    change(VisitState::kLeft);
  }
}

void Visit::change(VisitState state) {
  const VisitState before = std::exchange(trace_.state, state);
  if (!present()) {
    trace_.gone = Clock::now();
    connection_.close();
  }
  if (*watcher_) {
    (*watcher_)(*this, before);
  }
}

}  // namespace eleventh::loadgen
