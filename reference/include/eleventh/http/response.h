// The response being built. Nothing reaches the client before a send.
//
//   exchange.response().status(201).header("Location", url).body("created");
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "eleventh/lifecycle/status_error.h"

namespace eleventh {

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
