#include "http/request_reader.h"

#include <boost/beast/http/basic_parser.hpp>

#include "eleventh/threads/this_thread.h"
#include "http/text.h"

namespace eleventh::detail {
namespace {

namespace http = boost::beast::http;
using Text = boost::beast::string_view;
using boost::system::error_code;

constexpr size_t kMaxHeaders = 200;
constexpr std::string_view kHostCharacters = ".:-[]_~%!$&'()*+,;=";
constexpr size_t kBodyStep = 64UL << 10;

std::string_view view(Text text) { return {text.data(), text.size()}; }

bool has_bare_line_feed(std::string_view text) {
  const auto bare = [](char before, char byte) { return byte == '\n' && before != '\r'; };
  return std::ranges::adjacent_find(text, bare) != text.end();
}

[[noreturn]] void refuse(const error_code& error) {
  if (error == http::error::body_limit) throw StatusError(413, "the body is too large");
  throw StatusError(400, "malformed request: " + error.message());
}

}  // namespace

// Beast's parser over the read buffer. It keeps views and builds no message.
class RequestReader::Parser final : public http::basic_parser<true> {
 public:
  Parser(Request& request, size_t max_body) : request_(request) {
    request.headers_.clear();
    header_limit(UINT32_MAX);  // The reader limits the head as a whole.
    body_limit(max_body);
  }

  size_t parse(std::string_view bytes, error_code& error) {
    bytes_ = bytes;
    return put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
  }

  struct Seen {
    int count = 0;
    std::string_view value;
  };
  Seen host, transfer_encoding, length, expect;
  bool http11 = true;

 private:
  void on_request_impl(http::verb, Text method, Text target, int version, error_code&) override {
    request_.method_ = view(method);
    request_.target_ = view(target);
    http11 = version == 11;
  }

  void on_field_impl(http::field known, Text name, Text value, error_code& error) override {
    if (head_done_) return;  // Trailers are dropped, so that none can pose as a header.
    // Beast unfolds a continued line into a buffer of its own.
    if (!value.empty() && (value.data() < bytes_.data() || value.data() > bytes_.data() + bytes_.size())) {
      error = http::error::bad_obs_fold;
      return;
    }
    if (request_.headers_.size() == kMaxHeaders) throw StatusError(431, "there are too many headers");
    request_.headers_.push_back({view(name), value.empty() ? view(name).substr(0, 0) : view(value)});
    Seen* seen = known == http::field::host                ? &host
                 : known == http::field::transfer_encoding ? &transfer_encoding
                 : known == http::field::content_length    ? &length
                 : known == http::field::expect            ? &expect
                                                           : nullptr;
    if (seen != nullptr) *seen = {seen->count + 1, view(value)};
  }
#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(http::field, Text, Text, error_code&) override {}
#endif

  void on_header_impl(error_code&) override { head_done_ = true; }
  void on_chunk_header_impl(uint64_t, Text extensions, error_code& error) override {
    // Beast allows these inside quotes, where a proxy in front may see the end of the line.
    if (extensions.find_first_of("\r\n") != Text::npos) error = http::error::bad_chunk_extension;
  }
  size_t on_chunk_body_impl(uint64_t, Text bytes, error_code&) override {
    request_.body_.append(view(bytes));
    return bytes.size();
  }

  void on_response_impl(int, Text, int, error_code&) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, error_code&) override {}
  size_t on_body_impl(Text, error_code&) override { return 0; }
  void on_finish_impl(error_code&) override {}

  Request& request_;
  std::string_view bytes_;
  bool head_done_ = false;
};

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

void RequestReader::release(Request& request) {
  request.body_.clear();
  if (request.body_.capacity() > 4096) request.body_.shrink_to_fit();
}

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
  if (size == 0) return true;
  std::string& body = request_.body_;
  body.reserve(size);  // Address space only, until the bytes arrive.
  body.append(connection_.input.view().substr(0, size));
  connection_.input.consume(body.size());
  for (size_t filled = body.size(); filled < size;) {
    if (filled == body.size()) body.resize(std::min(size, filled + std::max(filled, kBodyStep)));
    const size_t received = connection_.receive_into(std::span(body).subspan(filled), deadline_);
    if (received == 0) return false;
    note_body_progress(filled += received);
  }
  return true;
}

bool RequestReader::read_chunked_body(Parser& parser) {
  InputBuffer& input = connection_.input;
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
