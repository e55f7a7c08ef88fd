#include "http/request_reader.h"

#include "eleventh/threads/this_thread.h"
#include "http/request_parser.h"
#include "http/text.h"

namespace eleventh::detail {
namespace {

namespace http = boost::beast::http;
using boost::system::error_code;

constexpr std::string_view kHostCharacters = ".:-[]_~%!$&'()*+,;=";
constexpr size_t kSmallBody = 4096;
constexpr size_t kBodyStep = 64UL << 10;

bool has_bare_line_feed(std::string_view text) {
  const auto bare = [](char before, char byte) { return byte == '\n' && before != '\r'; };
  return std::ranges::adjacent_find(text, bare) != text.end();
}

[[noreturn]] void refuse(const error_code& error) {
  if (error == http::error::body_limit) throw StatusError(413, "the body is too large");
  throw StatusError(400, "malformed request: " + error.message());
}

}  // namespace

RequestReader::RequestReader(Connection& connection)
    : connection_(connection),
      request_(connection.request),
      options_(connection.server.options),
      deadline_(deadline_after(forever_if_zero(options_.read_timeout), connection.started_at)) {}

bool RequestReader::read(Connection& connection) {
  RequestReader reader(connection);
  std::optional<Parser> parser;
  connection.head_only = false;
  connection.client_is_done = false;
  try {
    if (!reader.read_head(parser)) return false;
    const size_t length = parser->content_length().value_or(0);
    if (parser->expect.count > 0 && parser->http11 && !parser->is_done() && connection.input.empty()) {
      connection.flush("HTTP/1.1 100 Continue\r\n\r\n");
    }
    connection.keep_alive = parser->keep_alive();
    if (!(parser->chunked() ? reader.read_chunked_body(*parser) : reader.read_sized_body(length))) {
      throw StatusError(400, "the body is incomplete");
    }
    connection.client_is_done = !connection.keep_alive;
    return true;
  } catch (const TimedOut&) {
    throw StatusError(408, "the request arrived too slowly");
  }
}

void RequestReader::release(Request& request) { std::string().swap(request.body_); }

bool RequestReader::read_head(std::optional<Parser>& parser) {
  InputBuffer& input = connection_.input;
  size_t searched = 0;
  while (true) {
    while (input.view().starts_with("\r\n")) input.consume(2);
    const std::string_view bytes = input.view().substr(0, options_.max_head);
    // Views do not survive a read, so each try starts over; and so there is only one for each line that
    // arrives.
    const bool begun = !bytes.empty() && bytes != "\r";
    if (begun && (searched == 0 || bytes.find('\n', searched) != std::string_view::npos)) {
      error_code error;
      const size_t size = parser.emplace(request_, options_.max_body).parse(bytes, error);
      if (error && error != http::error::need_more) refuse(error);
      if (parser->is_header_done()) {
        connection_.http11 = parser->http11;
        connection_.head_only = request_.method_ == "HEAD";
        check_fields(*parser);
        keep_head(size);
        return true;
      }
    }
    if (bytes.size() == options_.max_head) {
      if (bytes.find('\n') == std::string_view::npos) throw StatusError(414, "the request line is too long");
      throw StatusError(431, "the headers are too large");
    }
    searched = begun ? bytes.size() : 0;
    if (!connection_.receive(deadline_)) return false;
  }
}

void RequestReader::check_fields(const Parser& parser) {
  if (parser.host.count > 1 || (parser.http11 && parser.host.count == 0)) {
    throw StatusError(400, "there must be exactly one Host header");
  }
  if (!is_made_of(parser.host.value, kHostCharacters)) throw StatusError(400, "the Host header is malformed");
  if (parser.transfer_encoding.count > 0) {
    if (parser.length.count > 0) throw StatusError(400, "Content-Length conflicts with Transfer-Encoding");
    if (!parser.http11 || !parser.chunked())
      throw StatusError(400, "the last transfer coding must be chunked");
    if (parser.transfer_encoding.count > 1 ||
        !equal_ignoring_case(parser.transfer_encoding.value, "chunked")) {
      throw StatusError(501, "chunked is the only transfer coding supported");
    }
  }
  if (parser.expect.count > 0 && parser.http11 && !equal_ignoring_case(parser.expect.value, "100-continue")) {
    throw StatusError(417, "100-continue is the only expectation supported");
  }
}

// Copies the head out of the shared buffer, and points the views at the copy.
void RequestReader::keep_head(size_t size) {
  const char* source = connection_.input.view().data();
  const size_t target_at = request_.target_.data() - source;
  request_.head_.assign(source, size);
  const std::string_view target = request_.target_;
  const std::string_view path = path_in(target);
  const size_t query_at = std::min(target.find('?'), target.size());
  // Reports name a request by its method and path, without the query, which may hold credentials.
  size_t activity_at = 0;
  size_t activity_end = target_at + query_at;
  if (!target.starts_with('/') || !is_surely_normal(path)) {
    activity_at = size;
    request_.head_.append(request_.method_).append(" ").append(path == "*" ? "*" : normalize_path(path));
    activity_end = request_.head_.size();
  }

  const std::string_view head = request_.head_;
  const auto move = [&](std::string_view& text) {
    text = {head.data() + (text.data() - source), text.size()};
  };
  move(request_.method_);
  move(request_.target_);
  for (Header& header : request_.headers_) {
    move(header.name);
    move(header.value);
  }
  connection_.activity = head.substr(activity_at, activity_end - activity_at);
  request_.path_ = connection_.activity.substr(request_.method_.size() + 1);
  request_.query_ = request_.target_.substr(std::min(query_at + 1, target.size()));
  request_.pattern_ = nullptr;
  connection_.input.consume(size);
}

// For a target in absolute form, its authority also takes the place of Host.
std::string_view RequestReader::path_in(std::string_view target) {
  if (target.find('#') != std::string_view::npos) throw StatusError(400, "the target holds a fragment");
  if (target == "*" && request_.method_ == "OPTIONS") return target;
  target = target.substr(0, target.find('?'));
  if (target.starts_with('/')) return target;
  const std::string_view scheme = take_until(target, ':');
  if (!target.starts_with("//") ||
      !(equal_ignoring_case(scheme, "http") || equal_ignoring_case(scheme, "https"))) {
    throw StatusError(400, "the target is neither a path nor an HTTP URL");
  }
  const std::string_view authority = target.substr(2, target.find('/', 2) - 2);
  if (authority.empty() || !is_made_of(authority, kHostCharacters))
    throw StatusError(400, "the target's host is malformed");
  for (Header& header : request_.headers_) {
    if (equal_ignoring_case(header.name, "Host")) header.value = authority;
  }
  target.remove_prefix(2 + authority.size());
  return target.empty() ? "/" : target;
}

bool RequestReader::read_sized_body(size_t size) {
  std::string& body = request_.body_;
  // The last body is written over if it is of much the same size: faulting in and zeroing new memory costs
  // twice what reading into it does.
  if (body.capacity() < size || body.capacity() > std::max(2 * size, kSmallBody)) release(request_);
  body.reserve(size);  // Address space only, until the bytes arrive.
  const std::string_view arrived = connection_.input.view().substr(0, size);
  body.resize(std::clamp(body.size(), arrived.size(), size));
  size_t filled = arrived.copy(body.data(), arrived.size());
  connection_.input.consume(filled);
  while (filled < size) {
    if (filled == body.size()) body.resize(std::min(size, filled + std::max(filled, kBodyStep)));
    const size_t received = connection_.receive_into(std::span(body).subspan(filled), deadline_);
    if (received == 0) return false;
    note_body_progress(filled += received);
  }
  return true;
}

bool RequestReader::read_chunked_body(Parser& parser) {
  InputBuffer& input = connection_.input;
  release(request_);
  parser.eager(true);
  while (true) {
    if (!input.empty()) {
      error_code error;
      input.consume(parser.parse(input.view(), error));
      if (error && error != http::error::need_more) refuse(error);
      if (parser.is_done()) return true;
      if (has_bare_line_feed(input.view())) refuse(http::error::bad_line_ending);
    }
    if (input.view().size() >= options_.max_head)
      throw StatusError(400, "a chunk's header or the trailers are too large");
    note_body_progress(request_.body_.size());
    if (!connection_.receive(deadline_)) return false;
  }
}

void RequestReader::note_body_progress(size_t size) {
  if (size - size_at_deadline_ < kBodyStep) return;
  size_at_deadline_ = size;
  deadline_ = deadline_after(forever_if_zero(options_.read_timeout));
}

}  // namespace eleventh::detail
