#include "loadgen/client/exchange.h"

#include <array>
#include <charconv>
#include <utility>

#include "loadgen/base/text.h"
#include "loadgen/request/url.h"

namespace eleventh::loadgen {
namespace {

using Kind = Observation::Kind;

constexpr int kSwitchingProtocols = 101;

template <typename Number>
std::optional<Number> number_in(std::string_view text) {
  Number number{};
  const bool whole =
      std::from_chars(text.begin(), text.end(), number) == std::from_chars_result{text.end(), {}};
  return whole ? std::optional(number) : std::nullopt;
}

std::string name_of_grpc_status(unsigned status) {
  constexpr std::array kNames{
      "OK",        "CANCELLED",      "UNKNOWN",           "INVALID_ARGUMENT",   "DEADLINE_EXCEEDED",
      "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
      "ABORTED",   "OUT_OF_RANGE",   "UNIMPLEMENTED",     "INTERNAL",           "UNAVAILABLE",
      "DATA_LOSS", "UNAUTHENTICATED"};
  return status < kNames.size() ? kNames.at(status) : std::to_string(status);
}

}  // namespace

void Exchange::ask(std::shared_ptr<const Message> message, bool withheld, bool reads_content) {
  request_ = message;
  head_ = {};
  encoding_.clear();
  grpc_status_.reset();
  grpc_message_.clear();
  decompressor_.reset();
  splitter_.reset();
  reads_content_ = reads_content;
  under_way_ = true;
  channel_->request(std::move(message), withheld);
}

void Exchange::on_connected(std::uint16_t local_port) {
  listener_->on_progress(*this, Kind::kConnected, local_port);
}
void Exchange::on_ready() { listener_->on_progress(*this, Kind::kReady, 0); }
void Exchange::on_queued(std::uint32_t stream_limit) {
  listener_->on_progress(*this, Kind::kQueued, stream_limit);
}
void Exchange::on_resent() { listener_->on_progress(*this, Kind::kResent, 0); }
void Exchange::on_idle_close() { listener_->on_progress(*this, Kind::kClosed, 0); }

void Exchange::on_field(std::string_view name, std::string_view value) {
  if (equals_lower(name, "grpc-status")) {
    grpc_status_ = number_in<unsigned>(value);
  } else if (equals_lower(name, "grpc-message")) {
    grpc_message_ = percent_decode(value);
  } else if (head_.status != 0) {
    return;  // Any other trailer.
  } else if (equals_lower(name, "content-type")) {
    splitter_ = EventSplitter::create(value, *this);
  } else if (equals_lower(name, "content-length")) {
    head_.content_length = number_in<std::uint64_t>(value);
  } else if (equals_lower(name, "content-encoding") && !equals_lower(value, "identity")) {
    encoding_ = to_lower(value);
  } else if (equals_lower(name, "retry-after")) {
    head_.retry_after = number_in<std::uint32_t>(value).value_or(0);
  } else if (equals_lower(name, "location")) {
    head_.location = value;
  }
  listener_->on_field(*this, name, value);
}

void Exchange::on_head(int status) {
  head_.status = status;
  if (request_->method == "HEAD" || status / 100 != 2 || is_websocket()) {
    splitter_.reset();
  }
  head_.stream = splitter_ || (status == kSwitchingProtocols && is_websocket());
  listener_->on_head(*this);
  if (!encoding_.empty() && (splitter_ || reads_content_ || status / 100 != 2)) {
    decompressor_ = Decompressor::create(encoding_);
    if (!decompressor_) {
      abandon("the reply has a Content-Encoding other than gzip, deflate, br or zstd");
    }
  }
}

void Exchange::on_body(std::string_view bytes) {
  *body_bytes_ += bytes.size();
  if (!under_way_) {
    return;
  }
  if (!decompressor_) {
    on_content(bytes);
  } else if (!decompressor_->feed(bytes, [this](std::string_view content) { on_content(content); })) {
    abandon("the compressed reply is damaged, or one read of it exceeds 64 MiB");
  }
}

void Exchange::on_content(std::string_view bytes) {
  if (splitter_) {
    splitter_->feed(bytes);
  } else {
    listener_->on_body(*this, bytes);
  }
}

void Exchange::on_websocket_message(std::string_view text, std::size_t full_size) {
  *body_bytes_ += full_size;
  on_event({text, full_size});
}

void Exchange::on_ping() { on_filler(0); }
void Exchange::on_event(const Event& event) { listener_->on_event(*this, event); }
void Exchange::on_filler(std::size_t size) { listener_->on_filler(*this, size); }

void Exchange::on_end() {
  if (under_way_ && splitter_) {
    splitter_->feed_end();
  }
  if (std::exchange(under_way_, false)) {
    listener_->on_finish(*this, grpc_fault(), grpc_message_);
  }
}

void Exchange::on_failure(const Fault& fault, std::string_view servers_words) {
  if (std::exchange(under_way_, false)) {
    listener_->on_finish(*this, fault, servers_words);
  }
}

void Exchange::abandon(std::string reason) {
  abandoned_ = true;
  on_failure({Failure::kProtocol, std::move(reason)}, "");
}

std::optional<Fault> Exchange::grpc_fault() const {
  if (grpc_status_.value_or(0) != 0) {
    return Fault{Failure::kRefused, "grpc-status " + name_of_grpc_status(*grpc_status_)};
  }
  if (request_->grpc && !grpc_status_) {
    return Fault{Failure::kProtocol, "the reply has no grpc-status"};
  }
  return std::nullopt;
}

}  // namespace eleventh::loadgen
