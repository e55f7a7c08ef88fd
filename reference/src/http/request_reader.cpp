#include "http/request_reader.h"

#include "eleventh/threads/this_thread.h"
#include "http/request_parser.h"
#include "http/text.h"

namespace eleventh::detail {
namespace {

namespace http = boost::beast::http;
using boost::system::error_code;

constexpr std::string_view kHostCharacters = ".:-[]_~%!$&'()*+,;=";

}  // namespace

RequestReader::RequestReader(Connection& connection)
    : connection_(connection),
      request_(connection.request),
      options_(connection.server.options),
      deadline_(deadline_after(forever_if_zero(options_.read_timeout), connection.started_at)) {}

bool RequestReader::read(Connection& connection) {
  std::optional<RequestParser> parser;
  connection.head_only = false;
  connection.client_is_done = false;
  try {
    if (!RequestReader(connection).read_head(parser)) return false;
  } catch (const TimedOut&) {
    throw StatusError(408, "the request arrived too slowly");
  }
  connection.keep_alive = parser->keep_alive();
  if (!parser->is_done()) {
    connection.body = std::make_unique<BodyReader>(connection, std::move(*parser));
    connection.request.body_reader_ = connection.body.get();
  }
  connection.client_is_done = !connection.keep_alive;
  return true;
}

void RequestReader::finish(Connection& connection) {
  if (!connection.body) return;
  connection.request.body_reader_ = nullptr;
  std::exchange(connection.body, nullptr)->discard();
}

bool RequestReader::read_head(std::optional<RequestParser>& parser) {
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
      const size_t size = parser.emplace(request_).parse(bytes, error);
      if (error && error != http::error::need_more) refuse(error);
      if (parser->is_header_done()) {
        connection_.http11 = parser->http11;
        connection_.head_only = request_.method_ == "HEAD";
        check_fields(*parser);
        keep_head(size);
        return true;
      }
      // Beast asks for more when a request line is short of a version.
      if (bytes.contains("\r\n\r\n")) refuse(http::error::bad_version);
    }
    if (bytes.size() == options_.max_head) {
      if (!bytes.contains('\n')) throw StatusError(414, "the request line is too long");
      throw StatusError(431, "the headers are too large");
    }
    searched = begun ? bytes.size() : 0;
    if (!connection_.receive(deadline_)) return false;
  }
}

void RequestReader::check_fields(const RequestParser& parser) {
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
  if (target.contains('#')) throw StatusError(400, "the target holds a fragment");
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

}  // namespace eleventh::detail
