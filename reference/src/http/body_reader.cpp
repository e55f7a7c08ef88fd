#include "http/body_reader.h"

#include <system_error>

#include "eleventh/threads/this_thread.h"
#include "http/connection.h"
#include "http/request_parser.h"

namespace eleventh::detail {
namespace {

namespace http = boost::beast::http;

// The read timeout starts again with each of these.
constexpr size_t kBodyStep = 64UL << 10;

bool has_bare_line_feed(std::string_view text) {
  const auto bare = [](char before, char byte) { return byte == '\n' && before != '\r'; };
  return std::ranges::adjacent_find(text, bare) != text.end();
}

}  // namespace

BodyReader::BodyReader(Connection& connection, RequestParser&& head)
    : connection_(connection),
      body_(connection.request.body_),
      length_(head.content_length().value_or(0)),
      awaits_continue_(head.expect.count > 0 && head.http11 && connection.input.empty()) {
  if (awaits_continue_) connection.flush();  // Earlier responses come before the leave to send.
  if (!head.chunked()) return;
  chunks_ = std::make_unique<RequestParser>(std::move(head));
  chunks_->eager(true);
  if (!connection.input.empty()) parse_chunks();
}

// The memory goes before the claim on it.
BodyReader::~BodyReader() { std::string().swap(body_); }

void BodyReader::read() {
  const std::lock_guard lock(mutex_);
  consume(Mode::keep);
  if (failure_) std::rethrow_exception(failure_);
}

void BodyReader::claim_for_json(size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (!json_claim_) json_claim_ = connection_.server.budget.claim(BodyBudget::Use::json, bytes, patience());
}

void BodyReader::before_response() {
  const std::lock_guard lock(mutex_);
  if (std::exchange(awaits_continue_, false) || failure_) connection_.keep_alive = false;
}

void BodyReader::discard() {
  if (connection_.reusable() && connection_.server.phase != ServerStatus::Phase::draining)
    consume(Mode::discard);
  if (consumed_ && !failure_) return;
  connection_.keep_alive = false;
  connection_.client_is_done = false;
}

void BodyReader::consume(Mode mode) {
  if (std::exchange(consumed_, true)) return;
  deadline_ = deadline_after(patience());
  try {
    if (chunks_) {
      consume_chunked(mode);
    } else {
      consume_sized(mode);
    }
  } catch (...) {
    failure_ = std::current_exception();
    std::string().swap(body_);
    body_claim_.reset();
  }
}

void BodyReader::consume_sized(Mode mode) {
  InputBuffer& input = connection_.input;
  if (mode == Mode::discard) {
    for (size_t left = length_; left > 0;) {
      if (input.empty()) input.commit(receive(input.prepare()));
      const size_t size = std::min(left, input.view().size());
      input.consume(size);
      left -= size;
    }
    return;
  }
  make_room(length_);
  body_.append(input.view().substr(0, length_));
  input.consume(body_.size());
  for (size_t filled = body_.size(); filled < length_;) {
    // In steps, so that memory is touched only as the bytes arrive.
    if (filled == body_.size()) body_.resize(std::min(length_, filled + std::max(filled, kBodyStep)));
    filled += receive(std::span(body_).subspan(filled));
  }
}

void BodyReader::consume_chunked(Mode mode) {
  InputBuffer& input = connection_.input;
  const size_t max_body = connection_.server.options.max_body;
  while (!chunks_->is_done()) {
    input.commit(receive(input.prepare()));
    // Its size is unknown, so past one step it claims all that it may need. More steps could deadlock.
    if (mode == Mode::keep && body_.size() + input.view().size() > room_ && room_ < max_body)
      make_room(room_ < kBodyStep ? std::min(kBodyStep, max_body) : max_body);
    parse_chunks();
    if (mode == Mode::discard) body_.clear();
  }
  BodyBudget::shrink(body_claim_, body_.size());
}

void BodyReader::parse_chunks() {
  InputBuffer& input = connection_.input;
  boost::system::error_code error;
  input.consume(chunks_->parse(input.view(), error));
  if (error && error != http::error::need_more) refuse(error);
  if (chunks_->is_done()) return;
  if (has_bare_line_feed(input.view())) refuse(http::error::bad_line_ending);
  if (input.view().size() >= connection_.server.options.max_head)
    throw StatusError(400, "a chunk's header or the trailers are too large");
}

void BodyReader::make_room(size_t size) {
  BodyBudget::Claim larger = connection_.server.budget.claim(BodyBudget::Use::body, size, patience());
  body_.reserve(size);
  if (!larger) return;
  body_claim_ = std::move(larger);
  room_ = size;
  deadline_ = deadline_after(patience());  // The wait was not the client's fault.
}

// Past the connection's output, which belongs to its own thread.
void BodyReader::ask_to_continue() {
  constexpr std::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";
  connection_.socket.write(kContinue.substr(connection_.departure.before_write()), patience());
}

size_t BodyReader::receive(std::span<char> destination) {
  size_t size = 0;
  try {
    if (std::exchange(awaits_continue_, false)) ask_to_continue();
    const Duration left = deadline_ - Clock::now();
    if (left <= Duration::zero()) throw TimedOut("the client took too long");
    size = connection_.socket.read(destination, left);
  } catch (const TimedOut&) {
    throw StatusError(408, "the request arrived too slowly");
  } catch (const std::system_error&) {
    // A reset, which is as good as the end of the input.
  }
  if (size == 0) throw StatusError(400, "the body is incomplete");
  received_since_deadline_ += size;
  if (received_since_deadline_ >= kBodyStep) {
    received_since_deadline_ = 0;
    deadline_ = deadline_after(patience());
  }
  return size;
}

Duration BodyReader::patience() const { return forever_if_zero(connection_.server.options.read_timeout); }

}  // namespace eleventh::detail
