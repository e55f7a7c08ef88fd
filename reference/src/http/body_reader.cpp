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
      limit_(connection.server.options.max_body),
      left_(head.content_length().value_or(0)),
      length_(left_),
      awaits_continue_(head.expect.count > 0 && head.http11 && connection.input.empty()),
      time_left_(patience()) {
  if (awaits_continue_) connection.flush();  // Earlier responses come before the leave to send.
  if (!head.chunked()) return;
  chunks_ = std::make_unique<RequestParser>(std::move(head));
  chunks_->eager(true);
  if (!connection.input.empty()) parse_chunks();
}

// The memory goes before the claim on it.
BodyReader::~BodyReader() { std::string().swap(body_); }

template <class Step>
void BodyReader::remembering_failure(const Step& step) {
  if (failure_) std::rethrow_exception(failure_);
  try {
    check_limit();
    step();
  } catch (...) {
    failure_ = std::current_exception();
    std::string().swap(body_);
    body_claim_.reset();
    throw;
  }
}

void BodyReader::read() {
  const std::lock_guard lock(mutex_);
  if (use_ == Use::pieces) throw std::logic_error("the body has been read in pieces, and was not kept");
  const bool first = std::exchange(use_, Use::whole) == Use::none;
  remembering_failure([&] {
    if (first) chunks_ ? read_chunked() : read_sized();
  });
}

std::string_view BodyReader::read_some() {
  const std::lock_guard lock(mutex_);
  if (use_ == Use::none) use_ = Use::pieces;
  std::string_view piece;
  remembering_failure([&] {
    piece = use_ == Use::pieces ? next_piece() : std::string_view(body_).substr(handed_out_, kBodyStep);
    handed_out_ += piece.size();
  });
  return piece;
}

void BodyReader::rewind() {
  const std::lock_guard lock(mutex_);
  if (use_ == Use::whole) handed_out_ = 0;
}

void BodyReader::read_to_end() {
  std::unique_lock lock(mutex_);
  const bool in_pieces = use_ == Use::pieces;
  lock.unlock();
  if (!in_pieces) return read();
  while (!read_some().empty()) {
  }
}

void BodyReader::claim_for_json(size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (!json_claim_) json_claim_ = connection_.server.budget.claim(BodyBudget::Use::json, bytes, patience());
}

uint64_t BodyReader::announced_size() const { return chunks_ ? chunks_->size_of_chunks : length_; }

void BodyReader::check_limit() const {
  if (announced_size() > limit_)
    throw InputError(413, "the body is larger than " + std::to_string(limit_) + " bytes");
}

bool BodyReader::has_all_arrived() const { return chunks_ ? chunks_->is_done() : left_ == 0; }

// A route's own limit is for those whom it serves, so a refused client cannot make us read that much.
bool BodyReader::is_worth_discarding() const {
  return !failure_ && announced_size() <= std::min(limit_, connection_.server.options.max_body);
}

void BodyReader::before_response() {
  const std::lock_guard lock(mutex_);
  const bool blocks_next_request = failure_ || (!has_all_arrived() && !is_worth_discarding());
  if (std::exchange(awaits_continue_, false) || blocks_next_request) connection_.keep_alive = false;
}

void BodyReader::discard() {
  const bool wanted = connection_.reusable() && connection_.server.phase != ServerStatus::Phase::draining;
  try {
    while (wanted && !has_all_arrived() && is_worth_discarding()) read_some();
  } catch (const std::exception&) {
    // Remembered as the failure.
  }
  if (has_all_arrived() && !failure_) return;
  connection_.keep_alive = false;
  connection_.client_is_done = false;
}

void BodyReader::read_sized() {
  InputBuffer& input = connection_.input;
  make_room(length_);
  body_.append(input.view().substr(0, length_));
  input.consume(body_.size());
  for (size_t filled = body_.size(); filled < length_;) {
    // In steps, so that memory is touched only as the bytes arrive.
    if (filled == body_.size()) body_.resize(std::min(length_, filled + std::max(filled, kBodyStep)));
    filled += receive(std::span(body_).subspan(filled));
  }
  left_ = 0;
}

void BodyReader::read_chunked() {
  InputBuffer& input = connection_.input;
  while (!chunks_->is_done()) {
    input.commit(receive(input.prepare()));
    // Its size is unknown, so past one step it claims all that it may need. More steps could deadlock.
    if (body_.size() + input.view().size() > room_ && room_ < limit_)
      make_room(room_ < kBodyStep ? std::min(kBodyStep, limit_) : limit_);
    parse_chunks();
    check_limit();
  }
  BodyBudget::shrink(body_claim_, body_.size());
}

std::string_view BodyReader::next_piece() {
  InputBuffer& input = connection_.input;
  if (chunks_) {
    body_.erase(0, std::exchange(handed_out_, 0));
    while (body_.empty() && !chunks_->is_done()) {
      input.commit(receive(input.prepare()));
      parse_chunks();
      check_limit();
    }
    return body_;
  }
  if (left_ == 0) return {};
  body_.resize(std::min(left_, kBodyStep));
  size_t size = input.view().copy(body_.data(), body_.size());
  input.consume(size);
  if (size == 0) size = receive(body_);
  left_ -= size;
  return std::string_view(body_).substr(0, size);
}

void BodyReader::parse_chunks() {
  InputBuffer& input = connection_.input;
  boost::system::error_code error;
  input.consume(chunks_->parse(input.view(), error));
  if (error && error != http::error::need_more) refuse(error);
  if (chunks_->is_done()) return;
  if (has_bare_line_feed(input.view())) refuse(http::error::bad_line_ending);
  if (input.view().size() >= connection_.server.options.max_head)
    throw InputError("a chunk's header or the trailers are too large");
}

void BodyReader::make_room(size_t size) {
  BodyBudget::Claim larger = connection_.server.budget.claim(BodyBudget::Use::body, size, patience());
  body_.reserve(std::min(size, connection_.server.options.body_memory));
  if (!larger) return;
  body_claim_ = std::move(larger);
  room_ = size;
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
    if (time_left_ <= Duration::zero()) throw TimedOut("the client took too long");
    const Deadline asked = Clock::now();
    size = connection_.socket.read(destination, time_left_);
    time_left_ -= Clock::now() - asked;
  } catch (const TimedOut&) {
    throw InputError(408, "the request arrived too slowly");
  } catch (const std::system_error&) {
    // A reset, which is as good as the end of the input.
  }
  if (size == 0) throw InputError("the body is incomplete");
  received_in_step_ += size;
  if (received_in_step_ >= kBodyStep) {
    received_in_step_ = 0;
    time_left_ = patience();
  }
  return size;
}

Duration BodyReader::patience() const { return forever_if_zero(connection_.server.options.read_timeout); }

}  // namespace eleventh::detail
