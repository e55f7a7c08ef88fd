#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "loadgen/request/url.h"

namespace eleventh::loadgen {

// One user's cookies, kept by the rules of RFC 6265. As in browsers, loopback counts as secure.
class CookieJar {
 public:
  using WallTime = std::chrono::system_clock::time_point;

  // Past these a cookie is ignored, or the oldest goes. They are Chrome's limits for one site.
  static constexpr std::size_t kLargestCookie = 4096;
  static constexpr std::size_t kMostCookies = 180;

  struct Cookie {
    std::string name;
    std::string value;
    std::string domain;
    std::string path;
    WallTime expires = WallTime::max();
    bool for_subdomains = false;
    bool secure = false;
  };

  // Takes the value of a Set-Cookie header in a reply from `origin`.
  void store(const Url& origin, std::string_view set_cookie);

  // The value of the Cookie header: those of `stated` that the server has not replaced, and its own.
  [[nodiscard]] std::string header_for(const Url& url, std::string_view stated) const;

  [[nodiscard]] const std::vector<Cookie>& cookies() const { return cookies_; }

 private:
  std::vector<Cookie> cookies_;  // Longer paths first, and then older ones.
};

}  // namespace eleventh::loadgen
