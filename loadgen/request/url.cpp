#include "loadgen/request/url.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/url/encode.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <charconv>
#include <cstdint>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"

namespace eleventh::loadgen {
namespace {

namespace urls = boost::urls;
constexpr auto kNone = std::string_view::npos;

bool is_harmless(std::string_view name, std::string_view value) {
  constexpr std::array kSecretWords{"auth", "code",   "key",     "otp", "pass", "pin",
                                    "pw",   "secret", "session", "sid", "sig",  "token"};
  const std::string lower = to_lower(name);
  const bool secret_name =
      std::ranges::any_of(kSecretWords, [&](const char* word) { return lower.find(word) != kNone; });
  const bool small_number = value.size() <= 6 && value.find_first_not_of("0123456789.") == kNone;
  return (small_number && !secret_name) || value == "{{user}}" || value == "{{value}}";
}

// Users type spaces and non-ASCII text into URLs; their own escapes and placeholders stay.
std::string encode_target(std::string_view typed) {
  constexpr auto kKept = urls::unreserved_chars + urls::grammar::lut_chars("!$&'()*+,;=:@/?[]");
  std::string target = replace_all(urls::encode({typed.data(), typed.size()}, kKept), "%25", "%");
  target = replace_all(target, "%7B%7Buser%7D%7D", "{{user}}");
  target = replace_all(target, "%7B%7Bvalue%7D%7D", "{{value}}");
  return target.starts_with('/') ? target : '/' + target;
}

// Boost.URL 1.81 would read the host 10.0.0.1.example as 10.0.0.1, and wrap a port past 65535.
void split_authority(std::string_view authority, Url& url) {
  if (const auto at = authority.rfind('@'); at != kNone) {
    const std::string typed(authority.substr(0, at));
    const auto encoded = urls::make_pct_string_view(typed);
    url.credentials = encoded ? encoded->decode() : typed;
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
  if (!port_valid || number == 0 || url.host.empty() || url.host.find_first_not_of(allowed) != kNone) {
    throw UsageError("the URL has no valid host and port; write it as http://localhost:8080/path");
  }
  url.port = std::to_string(number);
}

}  // namespace

Url Url::parse(std::string_view text) {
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
  url.target = encode_target(text.substr(path_at));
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

std::string mask_url(std::string_view url) {
  std::string masked;
  if (const auto slashes = url.find("//"); slashes != kNone && slashes == url.find_first_of("/?")) {
    const auto at = url.substr(0, url.find_first_of("/?", slashes + 2)).rfind('@');
    if (at != kNone) {
      masked.append(url.substr(0, slashes + 2)).append("***");
      url.remove_prefix(at);
    }
  }
  constexpr std::string_view kSeparators = "?&;#";
  for (bool is_path = true; !url.empty(); is_path = false) {
    const std::string_view piece = url.substr(0, url.find_first_of(kSeparators, is_path ? 0 : 1));
    url.remove_prefix(piece.size());
    // A parameter with no name keeps only its separator.
    const auto equals = piece.find('=');
    const auto value_at = equals == kNone ? 1 : equals + 1;
    if (is_path || is_harmless(piece.substr(0, value_at), piece.substr(value_at))) {
      masked += piece;
    } else {
      masked.append(piece.substr(0, value_at)).append("***");
    }
  }
  return masked;
}

std::string percent_encode(std::string_view text) {
  return urls::encode({text.data(), text.size()}, urls::unreserved_chars);
}

}  // namespace eleventh::loadgen
