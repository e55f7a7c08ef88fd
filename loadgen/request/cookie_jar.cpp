#include "loadgen/request/cookie_jar.h"

#include <algorithm>
#include <charconv>
#include <ctime>
#include <optional>
#include <utility>

#include "loadgen/base/text.h"

namespace eleventh::loadgen {
namespace {

using Cookie = CookieJar::Cookie;
using WallTime = CookieJar::WallTime;

// Browsers keep a cookie no longer than this, and it keeps the arithmetic in range.
constexpr std::chrono::seconds kLongestLife = std::chrono::days(400);

WallTime after(std::int64_t seconds) {
  return std::chrono::system_clock::now() +
         std::chrono::seconds(std::clamp<std::int64_t>(seconds, -1, kLongestLife.count()));
}

std::pair<std::string_view, std::string_view> split_pair(std::string_view pair) {
  const auto equals = std::min(pair.find('='), pair.size());
  return {trim(pair.substr(0, equals)), trim(pair.substr(std::min(equals + 1, pair.size())))};
}

std::optional<WallTime> parse_expires(std::string_view value) {
  const std::string date = replace_all(value, "-", " ");
  for (const char* format : {"%a, %d %b %y %H:%M:%S", "%a, %d %b %Y %H:%M:%S"}) {
    if (std::tm parts{}; strptime(date.c_str(), format, &parts) != nullptr) {
      return after(timegm(&parts) - std::time(nullptr));
    }
  }
  return std::nullopt;
}

std::optional<WallTime> parse_max_age(std::string_view value) {
  std::int64_t seconds = 0;
  if (std::from_chars(value.begin(), value.end(), seconds).ec != std::errc{}) {
    return std::nullopt;
  }
  return after(seconds);
}

std::string_view path_of(const Url& url) {
  return std::string_view(url.target).substr(0, url.target.find('?'));
}

bool covers_host(const Cookie& cookie, std::string_view host) {
  return host == cookie.domain || (cookie.for_subdomains && host.ends_with('.' + cookie.domain));
}

bool covers_path(const Cookie& cookie, std::string_view path) {
  return path.starts_with(cookie.path) &&
         (path.size() == cookie.path.size() || cookie.path.ends_with('/') || path[cookie.path.size()] == '/');
}

Cookie parse_cookie(const Url& origin, const std::vector<std::string_view>& parts) {
  const auto [name, value] = split_pair(parts.front());
  const std::string_view path = path_of(origin);
  Cookie cookie{std::string(name), std::string(value), origin.host,
                std::string(path.substr(0, std::max<std::size_t>(path.rfind('/'), 1)))};
  std::optional<WallTime> expires;
  std::optional<WallTime> max_age;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const auto [attribute, setting] = split_pair(parts[i]);
    if (equals_lower(attribute, "domain") && !setting.empty()) {
      cookie.domain = to_lower(setting.substr(setting.starts_with('.') ? 1 : 0));
      cookie.for_subdomains = true;
    } else if (equals_lower(attribute, "path") && setting.starts_with('/')) {
      cookie.path = setting;
    } else if (equals_lower(attribute, "expires")) {
      expires = parse_expires(setting);
    } else if (equals_lower(attribute, "max-age")) {
      max_age = parse_max_age(setting);
    } else if (equals_lower(attribute, "secure")) {
      cookie.secure = true;
    }
  }
  cookie.expires = max_age.value_or(expires.value_or(WallTime::max()));
  return cookie;
}

}  // namespace

void CookieJar::store(const Url& origin, std::string_view set_cookie) {
  const std::vector<std::string_view> parts = split(set_cookie, ";");
  if (parts.empty() || !parts.front().contains('=') || parts.front().size() > kLargestCookie ||
      has_control_character(set_cookie)) {
    return;
  }
  Cookie cookie = parse_cookie(origin, parts);
  if (!covers_host(cookie, origin.host)) {
    return;
  }
  const auto same = std::ranges::find_if(cookies_, [&](const Cookie& old) {
    return old.name == cookie.name && old.domain == cookie.domain && old.path == cookie.path;
  });
  if (same != cookies_.end()) {
    *same = std::move(cookie);
    return;
  }
  if (cookies_.size() == kMostCookies) {
    cookies_.erase(cookies_.begin());
  }
  const auto shorter =
      std::ranges::find_if(cookies_, [&](const Cookie& old) { return old.path.size() < cookie.path.size(); });
  cookies_.insert(shorter, std::move(cookie));
}

std::string CookieJar::header_for(const Url& url, std::string_view stated) const {
  if (cookies_.empty()) {
    return std::string(stated);
  }
  std::vector<std::string_view> unreplaced = split(stated, ";");
  std::string own;
  const WallTime now = std::chrono::system_clock::now();
  for (const Cookie& cookie : cookies_) {
    if (covers_host(cookie, url.host) && covers_path(cookie, path_of(url)) &&
        (!cookie.secure || url.tls() || url.is_loopback())) {
      std::erase_if(unreplaced, [&](std::string_view pair) { return split_pair(pair).first == cookie.name; });
      own += cookie.expires > now ? "; " + cookie.name + '=' + cookie.value : "";
    }
  }
  std::string header;
  for (const std::string_view pair : unreplaced) {
    header.append("; ").append(trim(pair));
  }
  return (header + own).erase(0, 2);
}

}  // namespace eleventh::loadgen
