#include "loadgen/client/user.h"

#include <algorithm>
#include <utility>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"

namespace eleventh::loadgen {
namespace {

using Kind = Observation::Kind;
using State = Attempt::State;

constexpr int kMostRedirects = 20;  // As in browsers.

// The body behind an error status is read, to quote it and to keep the connection. One that takes
// longer than this may never end, and the status has said enough.
constexpr Duration kLongestErrorBody = 250ms;

// The routine is resumed when its attempt ends, or when a withheld user is released.
constexpr std::suspend_always kNextTurn;

}  // namespace

User::User(UserId id, const UserOptions& options, Site& site, UserLog& log)
    : id_(id), options_(options), site_(&site), log_(&log) {}

Routine User::follow_scenario(std::size_t first_step) {
  for (step_ = first_step;; ++step_) {
    begin_attempt();
    if (step().request) {
      ask(false);
    } else {
      if (attempt_->measured() && options_.withheld) {
        attempt_->observe(Kind::kReady);
        while (options_.withheld) {
          co_await kNextTurn;
        }
      }
      go_on_with_streams();
    }
    for (int redirects = 0;; ++redirects) {
      while (under_way()) {
        co_await kNextTurn;
      }
      if (attempt_->state() != State::kRedirected) {
        break;
      }
      if (redirects == kMostRedirects) {
        attempt_->fail({Failure::kUnexpected, "too many redirects"});
      } else {
        ask(true);
      }
    }
    hang_up_unless_streaming();
    if (attempt_->measured() || attempt_->state() == State::kFailed) {
      co_return;
    }
  }
}

void User::start() {
  asked_ = nullptr;
  std::erase_if(exchanges_, [](const auto& exchange) { return !exchange->reusable(); });
  identity_ = {site_->scenario().variables_of(options_.number)};
  measured_request_.reset();
  lost_stream_.reset();
  routine_ = follow_scenario(0);
  resume();
}

void User::release() {
  if (std::exchange(options_.withheld, false) && under_way() && attempt_->measured()) {
    attempt_->observe(Kind::kBegan);
    if (asked_ != nullptr) {
      asked_->channel().release();
    }
    resume();
  }
}

void User::repeat() {
  options_.withheld = false;
  unread_.clear();
  unread_bytes_ = 0;
  if (!setup_holds()) {
    start();
    return;
  }
  hang_up_unless_streaming();
  routine_ = follow_scenario(step_);
  resume();
}

void User::on_alarm(Instant alarm) {
  if (alarm == latest_alarm_ && under_way() && attempt_->has_error_status()) {
    attempt_->on_finish(std::nullopt, "");
    resume();
  }
}

bool User::setup_holds() const {
  return attempt_->measured() && !lost_stream_ && (step().request || latest_open_stream(false) != nullptr);
}

void User::begin_attempt() {
  const bool measured = step_ + 1 == site_->scenario().steps.size();
  asked_ = nullptr;
  listening_ = false;
  attempt_.emplace(step(), Attempt::Subject{id_, static_cast<int>(step_), measured, options_.quotes_reply},
                   identity_, log_->observations);
}

void User::ask(bool redirected) {
  const bool measured = attempt_->measured();
  std::shared_ptr<const Message> request = measured ? measured_request_ : nullptr;
  try {
    if (redirected) {
      const ReplyHead& head = asked_->head();
      request = std::make_shared<const Message>(
          follow_redirect(*asked_->request(), head.status, head.location, *step().request, identity_));
    } else if (!request) {
      request = site_->request_of(step_, identity_, options_.anonymous);
    }
  } catch (const UsageError& error) {
    attempt_->fail(
        {Failure::kUnexpected, std::string("what the server gave cannot be used: ") + error.what()});
    return;
  }
  measured_request_ = measured ? request : nullptr;
  attempt_->on_request(request);
  asked_ = &exchange_for(request->url);
  asked_->ask(std::move(request), measured && options_.withheld, attempt_->reads_content());
}

void User::go_on_with_streams() {
  Exchange* stream = latest_open_stream(step().send.has_value());
  const Exchange& latest = stream != nullptr ? *stream : *exchanges_.back();
  attempt_->on_open_stream(latest.request(), latest.head().status);
  listening_ = true;
  if (stream != nullptr) {
    send_step_message(*stream);
    attempt_->succeed_unless_waiting();
  }
  for (; under_way() && !unread_.empty(); unread_.pop_front()) {
    const UnreadEvent& event = unread_.front();
    unread_bytes_ -= event.size + 1;
    attempt_->on_event({event.data, event.size, event.is_error});
  }
  if (stream == nullptr && under_way()) {
    attempt_->fail(lost_stream_.value_or(Fault{Failure::kUnexpected, "no stream is open to go on with"}));
  }
}

// A stream that a setup step has opened stays. Any other reply that is still coming is not wanted.
void User::hang_up_unless_streaming() {
  if (asked_ != nullptr && asked_->under_way() &&
      (attempt_->measured() || attempt_->state() != State::kSucceeded)) {
    std::erase_if(exchanges_, [&](const auto& exchange) { return exchange.get() == asked_; });
    asked_ = nullptr;
  }
}

bool User::listens_to(const Exchange& exchange) const { return listening_ || &exchange == asked_; }

Exchange* User::latest_open_stream(bool websocket) const {
  const auto found = std::find_if(exchanges_.rbegin(), exchanges_.rend(), [&](const auto& exchange) {
    return exchange->is_open_stream() && (!websocket || exchange->is_websocket());
  });
  return found == exchanges_.rend() ? nullptr : found->get();
}

Exchange& User::exchange_for(const Url& url) {
  std::erase_if(exchanges_,
                [](const auto& exchange) { return !exchange->under_way() && !exchange->reusable(); });
  const auto idle =
      std::ranges::find_if(exchanges_, [&](const auto& exchange) { return exchange->reusable_for(url); });
  if (idle != exchanges_.end()) {
    return **idle;
  }
  const auto open = [&](Channel::Listener& listener) { return site_->open_channel(url, options_, listener); };
  return *exchanges_.emplace_back(
      std::make_unique<Exchange>(static_cast<Exchange::Listener&>(*this), log_->body_bytes, open));
}

void User::send_step_message(Exchange& websocket) {
  if (step().send) {
    websocket.channel().send(build_text_message(*step().send, identity_.variables));
  }
}

bool User::answer_heartbeat(Exchange& from, const Event& event) {
  const std::vector<Heartbeat>& heartbeats = step().heartbeats;
  const auto heartbeat = std::ranges::find_if(
      heartbeats, [&](const Heartbeat& candidate) { return candidate.pattern.found_in(event.data); });
  if (heartbeat != heartbeats.end() && !heartbeat->answer.empty()) {
    from.channel().send(build_text_message(heartbeat->answer, identity_.variables));
  }
  return heartbeat != heartbeats.end();
}

void User::keep_unread(const Event& event) {
  unread_.push_back({std::string(event.data), event.size, event.is_error});
  for (unread_bytes_ += event.size + 1; unread_bytes_ > kLongestKeptMessage && unread_.size() > 1;
       unread_.pop_front()) {
    unread_bytes_ -= unread_.front().size + 1;
  }
}

template <typename Call>
void User::tell_attempt(Exchange& from, const Call& call) {
  if (!under_way() || !listens_to(from)) {
    return;
  }
  call(*attempt_);
  if (!under_way()) {
    log_->runnable.push_back(id_);
  } else if (options_.slow_reader && attempt_->measured() && attempt_->has_data() && from.under_way()) {
    from.channel().read_slowly();
  }
}

void User::on_progress(Exchange& from, Kind kind, std::uint32_t port_or_limit) {
  const bool wanted =
      kind == Kind::kClosed ? attempt_->measured() && attempt_->state() == State::kSucceeded : under_way();
  if (wanted && &from == asked_) {
    Observation& seen = attempt_->observe(kind);
    seen.local_port = kind == Kind::kConnected ? static_cast<std::uint16_t>(port_or_limit) : 0;
    seen.stream_limit = kind == Kind::kQueued ? port_or_limit : 0;
  }
}

void User::on_field(Exchange& from, std::string_view name, std::string_view value) {
  if (site_->scenario().keeps_cookies && equals_lower(name, "set-cookie")) {
    identity_.cookies.store(from.request()->url, value);
    measured_request_.reset();
  }
  if (!step().captures.empty()) {
    tell_attempt(from, [&](Attempt& attempt) { attempt.on_field(name, value); });
  }
}

void User::on_head(Exchange& from) {
  tell_attempt(from, [&](Attempt& attempt) {
    attempt.on_head(from.head());
    if (attempt.has_error_status()) {
      latest_alarm_ = Clock::now() + kLongestErrorBody;
      log_->alarms.emplace_back(latest_alarm_, id_);
    } else if (from.is_open_stream()) {
      send_step_message(from);
      // A gRPC call has succeeded only once its trailers say so.
      if (!from.request()->grpc) {
        attempt.succeed_unless_waiting();
      }
    }
  });
}

void User::on_body(Exchange& from, std::string_view bytes) {
  tell_attempt(from, [&](Attempt& attempt) { attempt.on_body(bytes); });
}

void User::on_event(Exchange& from, const Event& event) {
  if (answer_heartbeat(from, event)) {
    on_filler(from, event.size);
  } else if (under_way() && listens_to(from)) {
    tell_attempt(from, [&](Attempt& attempt) { attempt.on_event(event); });
  } else if (!attempt_->measured() || options_.withheld) {
    keep_unread(event);
  }
}

void User::on_filler(Exchange& from, std::size_t size) {
  tell_attempt(from, [&](Attempt& attempt) { attempt.on_filler(size); });
}

void User::on_finish(Exchange& from, const std::optional<Fault>& fault, std::string_view servers_words) {
  const bool left_open_by_setup = from.head().stream && (&from != asked_ || !attempt_->measured());
  if (left_open_by_setup && (fault || from.is_websocket())) {
    lost_stream_ = fault.value_or(Fault{Failure::kBroken, "the server closed the WebSocket"});
  }
  if (!listening_ || fault || latest_open_stream(step().send.has_value()) == nullptr) {
    tell_attempt(from, [&](Attempt& attempt) { attempt.on_finish(fault, servers_words); });
  }
}

}  // namespace eleventh::loadgen
