#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "loadgen/request/cookie_jar.h"
#include "loadgen/request/request.h"
#include "loadgen/request/variables.h"

namespace eleventh::loadgen {

// A request as one user sends it, with its placeholders filled and its default headers added.
struct Message {
  std::string method;
  Url url;
  std::vector<Header> headers;
  std::string http1;  // The head and the body, as HTTP/1.1.
  std::size_t head_size = 0;
  bool grpc = false;

  [[nodiscard]] std::string_view body() const { return std::string_view(http1).substr(head_size); }

  // Whether it may be sent again when nothing says that the server has not acted on it.
  [[nodiscard]] bool idempotent() const;
};

// Throws UsageError if the result would not be valid HTTP.
Message build_message(const Request& request, const Variables& variables, const CookieJar& cookies);

// A WebSocket message with its placeholders filled.
std::string build_text_message(std::string_view text, const Variables& variables);

// Whether a body with no stated type goes as JSON.
bool looks_like_json(std::string_view body);

}  // namespace eleventh::loadgen
