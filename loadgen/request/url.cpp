#include "loadgen/request/url.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <charconv>
#include <cstdint>
#include <set>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"
#include "loadgen/request/secrets.h"
#include "loadgen/request/variables.h"

namespace eleventh::loadgen {
namespace {

namespace urls = boost::urls;

// Escapes and placeholders stay as they are.
std::string encode_target(std::string_view typed, Url::Encoding encoding = Url::Encoding::kStrict) {
  const std::string_view unsafe = encoding == Url::Encoding::kStrict ? R"("<>\^`{|})" : "";
  std::string target = typed.starts_with('/') ? "" : "/";
  for (const char c : typed) {
    const auto byte = static_cast<unsigned char>(c);
    const bool kept = byte > ' ' && byte < 0x7F && !unsafe.contains(c);
    target += kept ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return restore_placeholders(target, typed);
}

// Boost.URL 1.81 would read the host 10.0.0.1.example as 10.0.0.1, and wrap a port past 65535.
void split_authority(std::string_view authority, Url& url) {
  if (const auto at = authority.rfind('@'); at != std::string_view::npos) {
    url.credentials = percent_decode(authority.substr(0, at));
    url.credentials += authority.find(':') < at ? "" : ":";
    authority.remove_prefix(at + 1);
  }
  const bool bracketed = authority.starts_with('[');
  const std::string_view host =
      authority.substr(0, bracketed ? authority.find(']') + 1 : authority.find(':'));
  const std::string_view port = authority.substr(host.size());
  url.authority = authority;
  url.host = to_lower(bracketed && host.size() > 2 ? host.substr(1, host.size() - 2) : host);
  std::uint16_t number = url.tls() ? 443 : 80;
  const bool port_valid =
      port.empty() || (port.front() == ':' && std::from_chars(port.begin() + 1, port.end(), number) ==
                                                  std::from_chars_result{port.end(), {}});
  const char* allowed = bracketed ? "0123456789abcdef:." : "0123456789abcdefghijklmnopqrstuvwxyz-._";
  if (!port_valid || number == 0 || url.host.empty() ||
      url.host.find_first_not_of(allowed) != std::string_view::npos) {
    throw UsageError("the URL has no valid host and port; write it as http://localhost:8080/path");
  }
  url.port = std::to_string(number);
}

}  // namespace

Url Url::parse(std::string_view text, Encoding encoding) {
  text = trim(text.substr(0, text.find('#')));
  Url url;
  url.scheme = "http";
  if (const auto end = text.find("://"); end < text.find_first_of("/?")) {
    url.scheme = to_lower(text.substr(0, end));
    text.remove_prefix(end + 3);
  }
  if (url.scheme != "http" && url.scheme != "https" && url.scheme != "ws" && url.scheme != "wss") {
    throw UsageError("the URL must start with http://, https://, ws:// or wss://");
  }
  const auto path_at = std::min(text.find_first_of("/?"), text.size());
  url.target = encode_target(text.substr(path_at), encoding);
  split_authority(text.substr(0, path_at), url);
  return url;
}

Url Url::resolve(std::string_view reference) const {
  if (!reference.starts_with('/')) {
    return parse(reference);
  }
  Url url = *this;
  url.scheme = tls() ? "https" : "http";
  url.target = encode_target(reference.substr(0, reference.find('#')));
  return url;
}

Url Url::follow(std::string_view reference) const {
  reference = trim(reference.substr(0, reference.find('#')));
  if (reference.find("://") < reference.find_first_of("/?")) {
    return parse(reference);
  }
  if (reference.starts_with("//")) {
    return parse(fmt::format("{}:{}", scheme, reference));
  }
  Url url = *this;
  const std::string path = target.substr(0, target.find('?'));
  if (reference.starts_with('/')) {
    url.target = encode_target(reference);
  } else if (reference.starts_with('?')) {
    url.target = encode_target(path + std::string(reference));
  } else if (!reference.empty()) {
    url.target = encode_target(path.substr(0, path.rfind('/') + 1) + std::string(reference));
  }
  url.remove_dot_segments();
  return url;
}

void Url::remove_dot_segments() {
  const auto query_at = std::min(target.find('?'), target.size());
  std::string path;
  for (std::size_t at = 0; at < query_at;) {
    const auto end = std::min(target.find('/', at + 1), query_at);
    const std::string_view segment = std::string_view(target).substr(at, end - at);
    if (segment == "/..") {
      path.erase(std::min(path.rfind('/'), path.size()));
    }
    if (segment != "/." && segment != "/..") {
      path += segment;
    } else if (end == query_at) {
      path += '/';
    }
    at = end;
  }
  target.replace(0, query_at, path);
}

void Url::set_websocket(bool websocket) {
  scheme = std::string(websocket ? "ws" : "http") + (tls() ? "s" : "");
}

bool Url::same_origin(const Url& other) const {
  return tls() == other.tls() && host == other.host && port == other.port;
}

bool Url::is_loopback() const {
  in_addr v4{};
  in6_addr v6{};
  return host == "localhost" ||
         (inet_pton(AF_INET, host.c_str(), &v4) == 1 && ntohl(v4.s_addr) >> 24U == 127) ||
         (inet_pton(AF_INET6, host.c_str(), &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6));
}

std::string Url::masked() const {
  return mask_url(fmt::format("{}://{}{}{}", scheme, credentials.empty() ? "" : "@", authority, target));
}

std::string restore_placeholders(std::string encoded, std::string_view original) {
  const std::vector<std::string_view> names = placeholders_in(original);
  for (const std::string_view name : std::set(names.begin(), names.end())) {
    const std::string placeholder = fmt::format("{{{{{}}}}}", name);
    encoded = replace_all(encoded, percent_encode(placeholder), placeholder);
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  const auto encoded = urls::make_pct_string_view({text.data(), text.size()});
  return encoded ? encoded->decode() : std::string(text);
}

std::string percent_encode(std::string_view text) {
  return urls::encode({text.data(), text.size()}, urls::unreserved_chars);
}

}  // namespace eleventh::loadgen
