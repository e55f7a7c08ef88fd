// The response being built. Nothing reaches the client before a send.
//
//   exchange.response().status(201).header("Location", url).body("created");
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "eleventh/lifecycle/status_error.h"

namespace eleventh {

enum class SameSite { lax, strict, none };

// By default scripts cannot read a cookie, other sites cannot post with it, and it travels only over HTTPS or
// to localhost.
struct CookieOptions {
  std::optional<std::chrono::seconds> max_age;  // None: until the browser closes.
  std::string path = "/";
  std::string domain;  // Empty: this host alone.
  bool http_only = true;
  bool secure = true;
  SameSite same_site = SameSite::lax;
};

// Nothing here parks. Content-Type is UTF-8 plain text unless it is set.
class Response {
 public:
  using Headers = std::vector<std::pair<std::string, std::string>>;

  int status() const { return status_; }
  Response& status(int status) {
    status_ = StatusError::checked(status);
    return *this;
  }

  // These throw std::invalid_argument for a name or value that could forge another header, and for
  // Content-Length and Transfer-Encoding, which the server sets. header() replaces; add_header() repeats.
  Response& header(std::string_view name, std::string_view value);
  Response& add_header(std::string_view name, std::string_view value);
  Response& remove_header(std::string_view name);
  const Headers& headers() const { return headers_; }

  // These throw std::invalid_argument for a cookie that browsers would drop or misread: one with a space,
  // quote, comma, semicolon, backslash or a byte that is not ASCII, or of over 4,096 bytes.
  Response& cookie(std::string_view name, std::string_view value, const CookieOptions& options = {});
  // The path and the domain must be those with which it was set.
  Response& remove_cookie(std::string_view name, CookieOptions options = {});

  // Nothing until a body is set.
  const std::optional<std::string>& body() const { return body_; }
  Response& body(std::string body) {
    body_ = std::move(body);
    return *this;
  }

  // Forgets the body, and the headers that describe it or let it be cached.
  void discard_content();

 private:
  int status_ = 200;
  Headers headers_;
  std::optional<std::string> body_;
};

}  // namespace eleventh
