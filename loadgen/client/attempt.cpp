#include "loadgen/client/attempt.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "loadgen/base/text.h"
#include "loadgen/request/secrets.h"

namespace eleventh::loadgen {
namespace {

using Kind = Observation::Kind;

// A body of unknown length is searched after every read. Past the first size only the second is
// kept, so that time stays linear.
constexpr std::size_t kLongestSearchedAgain = 65536;
constexpr std::size_t kOverlap = 4096;

}  // namespace

Attempt::Attempt(const ScenarioStep& step, const Subject& subject, Identity& identity,
                 std::vector<Observation>& log)
    : step_(&step), subject_(subject), identity_(&identity), log_(&log) {
  for (const Capture& capture : step.captures) {
    uncaptured_.push_back(&capture);
  }
  observe(Kind::kBegan);
}

bool Attempt::reads_content() const {
  return step_->expect || step_->refuse || std::ranges::any_of(uncaptured_, &Capture::reads_content);
}

Observation& Attempt::observe(Kind kind) {
  Observation& seen = log_->emplace_back();
  seen.at = Clock::now();
  seen.user = subject_.user;
  seen.kind = kind;
  seen.measured = subject_.measured;
  seen.stream = head_.stream;
  seen.step = subject_.step;
  seen.status = head_.status;
  return seen;
}

void Attempt::on_request(std::shared_ptr<const Message> request) {
  request_ = std::move(request);
  head_ = {};
  kept_.clear();
  state_ = State::kUnderWay;
}

void Attempt::on_open_stream(std::shared_ptr<const Message> request, int status) {
  request_ = std::move(request);
  head_ = {.status = status, .stream = true};
}

void Attempt::on_field(std::string_view name, std::string_view value) {
  std::erase_if(uncaptured_, [&](const Capture* capture) {
    const bool found = capture->source == Capture::Source::kHeader && equals_lower(name, capture->key);
    if (found) {
      identity_->variables[capture->name] = value;
    }
    return found;
  });
}

void Attempt::on_head(const ReplyHead& head) {
  head_ = head;
  Observation& seen = observe(Kind::kHeaders);
  seen.bytes = head.content_length.value_or(0);
  seen.retry_after = head.retry_after;
  if (request_->url.websocket() && head.status / 100 == 2) {
    fail({Failure::kProtocol, fmt::format("HTTP {} and no upgrade: it is not a WebSocket", head.status)});
  } else if (head.stream && !accepts(head.status)) {
    on_finish(std::nullopt, "");
  }
}

void Attempt::on_body(std::string_view bytes) {
  if (state_ != State::kUnderWay) {
    return;
  }
  if (!accepts(head_.status) || !measured()) {
    keep(bytes);
  } else if (reads_content()) {
    on_filler(bytes.size());
    keep(bytes);
    search_body();
  } else if (trim(bytes).empty()) {
    on_filler(bytes.size());
  } else {
    on_data(bytes.size(), 0);
  }
}

void Attempt::search_body() {
  if (head_.content_length) {
    return;  // It is searched once, at its end.
  }
  if (refused_by(kept_)) {
    return;
  }
  if (matches(kept_)) {
    on_data(kept_.size(), 0);
    kept_.clear();
  } else if (kept_.size() > kLongestSearchedAgain) {
    kept_.erase(0, kept_.size() - kOverlap);
  }
}

// An error event is a refusal if it opens or ends the stream. In between, it is only no data.
void Attempt::on_event(const Event& event) {
  if (state_ != State::kUnderWay || refused_by(event.data)) {
    return;
  }
  ends_in_error_ = event.is_error;
  if (event.is_error && !has_data()) {
    fail({Failure::kRefused, "an error event"}, event.data);
    return;
  }
  const bool is_last = step_->until && step_->until->found_in(event.data);
  if (event.is_error || !matches(event.data) || (is_last && !step_->expect)) {
    kept_ = event.data;
    on_filler(event.size);
  } else {
    on_data(event.size, std::hash<std::string_view>()(event.data));
    capture_from(event.data);
  }
  if (is_last) {
    on_end();
  } else if (!measured() && has_data() && std::ranges::none_of(uncaptured_, &Capture::reads_content)) {
    succeed();
  }
}

void Attempt::on_filler(std::size_t size) {
  if (state_ == State::kUnderWay) {
    observe(Kind::kFiller).bytes = size;
  }
}

void Attempt::on_finish(const std::optional<Fault>& fault, std::string_view servers_words) {
  if (state_ != State::kUnderWay) {
    return;
  }
  if (follows_redirect()) {
    state_ = State::kRedirected;
  } else if (has_error_status()) {
    fail({Failure::kStatus, fmt::format("HTTP {}", head_.status)},
         head_.status / 100 == 3 ? mask_url(head_.location) : kept_);
  } else if (ends_in_error_) {
    fail({Failure::kRefused, "an error event"}, kept_);
  } else if (fault) {
    fail(*fault, servers_words);
  } else {
    on_end();
  }
}

void Attempt::on_end() {
  if (!head_.stream && reads_content() && (!kept_.empty() || !has_data())) {
    if (refused_by(kept_)) {
      return;
    }
    if (matches(kept_)) {
      on_data(kept_.size(), 0);
      capture_from(kept_);
    }
  }
  if (step_->expect && !has_data()) {
    fail({Failure::kUnexpected, "nothing in the reply matches what is expected"}, kept_);
  } else {
    succeed();
  }
}

void Attempt::succeed_unless_waiting() {
  if (state_ == State::kUnderWay && !measured() && !step_->expect &&
      std::ranges::none_of(uncaptured_, &Capture::reads_content)) {
    succeed();
  }
}

void Attempt::succeed() {
  for (const Capture* capture : uncaptured_) {
    const std::vector<CookieJar::Cookie>& cookies = identity_->cookies.cookies();
    const auto cookie = std::ranges::find(cookies, capture->key, &CookieJar::Cookie::name);
    if (capture->source == Capture::Source::kCookie && cookie != cookies.end()) {
      identity_->variables[capture->name] = percent_decode(cookie->value);
    } else if (capture->fallback) {
      identity_->variables[capture->name] = *capture->fallback;
    } else {
      fail({Failure::kUnexpected, fmt::format("the reply has nothing to capture as {}", capture->name)},
           kept_);
      return;
    }
  }
  state_ = State::kSucceeded;
  observe(Kind::kEnd);
}

void Attempt::fail(const Fault& fault, std::string_view reply) {
  state_ = State::kFailed;
  Observation& seen = observe(Kind::kFailure);
  seen.failure = fault.failure;
  seen.reason = printable(fault.reason);
  if (!reply.empty() && (subject_.quotes_reply || !measured())) {
    seen.reply = identity_->quote(reply, *request_);
  }
}

bool Attempt::accepts(int status) const {
  if (!step_->statuses.empty()) {
    return std::ranges::find(step_->statuses, status) != step_->statuses.end();
  }
  return status / 100 == 2 || status == 304 || (status == 101 && head_.stream);
}

bool Attempt::follows_redirect() const {
  const int status = head_.status;
  return (status == 301 || status == 302 || status == 303 || status == 307 || status == 308) && !measured() &&
         !accepts(status) && !head_.location.empty() && !request_->url.websocket();
}

bool Attempt::refused_by(std::string_view content) {
  const bool refused = step_->refuse && step_->refuse->found_in(content);
  if (refused) {
    fail({Failure::kRefused, "the reply is a refusal"}, content);
  }
  return refused;
}

bool Attempt::matches(std::string_view content) const {
  return !step_->expect || step_->expect->found_in(content);
}

void Attempt::keep(std::string_view content) {
  kept_ += content.substr(0, kLongestKeptMessage - kept_.size());
}

void Attempt::on_data(std::size_t size, std::uint64_t digest) {
  ++events_;
  Observation& seen = observe(Kind::kData);
  seen.bytes = size;
  seen.digest = digest;
}

void Attempt::capture_from(std::string_view content) {
  std::erase_if(uncaptured_, [&](const Capture* capture) {
    std::optional<std::string> value = capture->reads_content() ? capture->find_in(content) : std::nullopt;
    if (value) {
      identity_->variables[capture->name] = *value;
    }
    return value.has_value();
  });
}

}  // namespace eleventh::loadgen
