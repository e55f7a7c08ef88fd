#include "eleventh/http/client.h"

#include <charconv>
#include <system_error>

#include "eleventh/threads/mutex.h"
#include "eleventh/threads/offload.h"
#include "http/client_link.h"
#include "http/text.h"

namespace eleventh {
namespace {

using detail::ClientLink;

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
  std::string_view authority;
  std::string target;
};

// The host and port are split here because Boost.URL 1.81 reads "127.0.0.1.example" as an address.
// No message repeats the URL, which may hold credentials.
Origin parse_origin(std::string_view scheme, std::string_view authority) {
  if (authority.contains('@')) {
    throw std::invalid_argument("put credentials in an Authorization header, not in the URL");
  }
  const bool secure = detail::equal_ignoring_case(scheme, "https");
  const bool bracketed = authority.starts_with('[') && authority.contains(']');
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
  detail::check_request(request, target);
  return {parse_origin(scheme, authority), authority,
          (target.starts_with('/') ? "" : "/") + std::string(target)};
}

bool is_idempotent(const std::string& method) {
  return method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "PUT" || method == "DELETE";
}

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

  detail::TlsContext tls(const std::string& ca_file) {
    const std::lock_guard lock(mutex_);
    if (!tls_) tls_ = offload([&] { return detail::make_tls_context(ca_file); });
    return tls_;
  }

 private:
  struct Idle {
    Origin origin;
    std::unique_ptr<ClientLink> link;
    Deadline since;
  };

  Mutex mutex_;
  detail::TlsContext tls_;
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
    try {
      ClientResponse response =
          link->begin(request, call.target, call.authority, options_.max_body, deadline);
      response.body = link->read_all(deadline);
      if (link->reusable()) links_->keep(origin, std::move(link));
      return response;
    } catch (const std::system_error&) {
      if (!was_kept || link->heard_anything() || !is_idempotent(request.method)) throw;
    }
  }
}

}  // namespace eleventh
