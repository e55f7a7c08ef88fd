#include "eleventh/http/client.h"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <charconv>

#include "eleventh/threads/mutex.h"
#include "eleventh/threads/offload.h"
#include "http/client_link.h"
#include "http/input_buffer.h"
#include "http/text.h"

namespace eleventh {
namespace {

namespace http = boost::beast::http;
using boost::system::error_code;
using detail::ClientLink;

constexpr size_t kMaxHead = 64UL << 10;
constexpr size_t kMostIdleLinks = 256;
constexpr Duration kLongestIdle = std::chrono::seconds(30);

struct Origin {
  std::string host;
  uint16_t port;
  bool secure;
  bool operator==(const Origin&) const = default;
};

struct Call {
  Origin origin;
  std::string head;
};

// The host and port are split here because Boost.URL 1.81 reads "127.0.0.1.example" as an address.
// No message repeats the URL, which may hold credentials.
Origin parse_origin(std::string_view scheme, std::string_view authority) {
  if (authority.find('@') != std::string_view::npos) {
    throw std::invalid_argument("put credentials in an Authorization header, not in the URL");
  }
  const bool secure = detail::equal_ignoring_case(scheme, "https");
  const bool bracketed = authority.starts_with('[') && authority.find(']') != std::string_view::npos;
  const std::string_view host =
      bracketed ? authority.substr(1, authority.find(']') - 1) : authority.substr(0, authority.find(':'));
  const std::string_view port = authority.substr(host.size() + (bracketed ? 2 : 0));
  Origin origin{std::string(host), static_cast<uint16_t>(secure ? 443 : 80), secure};
  const std::from_chars_result whole{port.data() + port.size(), std::errc()};
  const bool port_ok =
      port.empty() || (port[0] == ':' && std::from_chars(port.data() + 1, whole.ptr, origin.port) == whole);
  if (!(secure || detail::equal_ignoring_case(scheme, "http")) || !port_ok || host.empty() ||
      !detail::is_made_of(host, bracketed ? ":." : ".-_")) {
    throw std::invalid_argument("the URL must start with http:// or https://, a host and an optional port");
  }
  return origin;
}

Call prepare(const ClientRequest& request) {
  std::string_view rest = std::string_view(request.url).substr(0, request.url.find('#'));
  const std::string_view scheme = detail::take_until(rest, ':');
  rest.remove_prefix(rest.starts_with("//") ? 2 : rest.size());
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?"));
  const std::string_view target = rest.substr(authority.size());
  if (!detail::is_made_of(target, "/?-._~%!$&'()*+,;=:@[]"))
    throw std::invalid_argument("the URL must be percent-encoded");
  if (!detail::is_token(request.method)) throw std::invalid_argument("the method must be a token");

  Call call{parse_origin(scheme, authority), request.method + " "};
  call.head.append(target.starts_with('/') ? "" : "/").append(target).append(" HTTP/1.1\r\n");
  bool has_host = false;
  for (const auto& [name, value] : request.headers) {
    detail::check_header(name, value);
    has_host = has_host || detail::equal_ignoring_case(name, "Host");
    call.head.append(name).append(": ").append(value).append("\r\n");
  }
  if (!has_host) call.head.append("Host: ").append(authority).append("\r\n");
  if (!request.body.empty() || (request.method != "GET" && request.method != "HEAD")) {
    call.head.append("Content-Length: " + std::to_string(request.body.size()) + "\r\n");
  }
  call.head.append("\r\n");
  return call;
}

bool is_idempotent(const std::string& method) {
  return method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "PUT" || method == "DELETE";
}

// Reads the final response to one request.
class ResponseReader {
 public:
  ResponseReader(ClientLink& link, Deadline deadline) : link_(link), deadline_(deadline) {}

  ClientResponse read(bool head_only, size_t max_body) {
    while (true) {
      http::response_parser<http::string_body> parser;
      parser.header_limit(kMaxHead);
      parser.body_limit(head_only ? UINT64_MAX : max_body);
      parser.skip(head_only);
      read_message(parser);
      if (parser.get().result_int() / 100 == 1) continue;
      reusable = parser.keep_alive() && input_.empty();
      ClientResponse response{
          static_cast<int>(parser.get().result_int()), {}, std::move(parser.get().body())};
      for (const auto& field : parser.get())
        response.headers.emplace_back(field.name_string(), field.value());
      return response;
    }
  }

  bool heard_anything = false;
  bool reusable = false;

 private:
  void read_message(http::response_parser<http::string_body>& parser) {
    for (bool starved = input_.empty(); !parser.is_done();) {
      if (starved && !receive()) {
        if (parser.is_header_done() && parser.need_eof()) return;
        throw std::system_error(std::make_error_code(std::errc::connection_reset),
                                "the response is incomplete");
      }
      error_code error;
      input_.consume(
          parser.put(boost::asio::const_buffer(input_.view().data(), input_.view().size()), error));
      if (error && error != http::error::need_more)
        throw std::runtime_error("bad HTTP response: " + error.message());
      starved = error || input_.empty();
    }
  }

  bool receive() {
    if (input_.view().size() > kMaxHead) throw std::runtime_error("bad HTTP response: a line is too long");
    const size_t size = link_.read(input_.prepare(), deadline_);
    input_.commit(size);
    heard_anything = heard_anything || size > 0;
    return size > 0;
  }

  ClientLink& link_;
  const Deadline deadline_;
  detail::InputBuffer input_;
};

}  // namespace

// The connections that are kept alive, the last used last.
class HttpClient::Links {
 public:
  std::unique_ptr<ClientLink> take(const Origin& origin) {
    const std::lock_guard lock(mutex_);
    for (size_t i = idle_.size(); i-- > 0;) {
      if (idle_[i].origin != origin) continue;
      Idle found = std::move(idle_[i]);
      idle_.erase(idle_.begin() + static_cast<ptrdiff_t>(i));
      if (Clock::now() - found.since < kLongestIdle && found.link->is_quiet()) return std::move(found.link);
    }
    return nullptr;
  }

  void keep(const Origin& origin, std::unique_ptr<ClientLink> link) {
    const std::lock_guard lock(mutex_);
    if (idle_.size() == kMostIdleLinks) idle_.erase(idle_.begin());
    idle_.push_back({origin, std::move(link), Clock::now()});
  }

  SSL_CTX* tls(const std::string& ca_file) {
    const std::lock_guard lock(mutex_);
    if (!tls_) tls_ = offload([&] { return detail::make_tls_context(ca_file); });
    return tls_.get();
  }

 private:
  struct Idle {
    Origin origin;
    std::unique_ptr<ClientLink> link;
    Deadline since;
  };

  Mutex mutex_;
  detail::TlsContext tls_{nullptr, SSL_CTX_free};
  std::vector<Idle> idle_;
};

std::optional<std::string_view> ClientResponse::header(std::string_view name) const {
  for (const auto& [known, value] : headers) {
    if (detail::equal_ignoring_case(known, name)) return value;
  }
  return std::nullopt;
}

HttpClient::HttpClient(ClientOptions options)
    : options_(std::move(options)), links_(std::make_unique<Links>()) {}
HttpClient::~HttpClient() = default;

ClientResponse HttpClient::send(const ClientRequest& request) {
  const Call call = prepare(request);
  const Origin& origin = call.origin;
  const Deadline deadline = deadline_after(forever_if_zero(options_.timeout));
  for (std::unique_ptr<ClientLink> link = links_->take(origin);; link.reset()) {
    const bool was_kept = link != nullptr;
    if (!was_kept) {
      link = std::make_unique<ClientLink>(origin.host, origin.port,
                                          origin.secure ? links_->tls(options_.ca_file) : nullptr, deadline);
    }
    ResponseReader reader(*link, deadline);
    try {
      link->write(call.head, request.body, deadline);
      ClientResponse response = reader.read(request.method == "HEAD", options_.max_body);
      if (reader.reusable) links_->keep(origin, std::move(link));
      return response;
    } catch (const std::system_error&) {
      if (!was_kept || reader.heard_anything || !is_idempotent(request.method)) throw;
    }
  }
}

}  // namespace eleventh
