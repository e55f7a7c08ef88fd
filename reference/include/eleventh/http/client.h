// An HTTP/1.1 client whose calls park, for fan-out from a request.
//
//   HttpClient client;
//   ClientResponse quote = client.get("https://rates.example/eur");
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "eleventh/threads/time.h"

namespace eleventh {

struct ClientOptions {
  Duration timeout = std::chrono::seconds(30);  // For a whole call; zero waits for ever.
  size_t max_body = 10UL << 20;
  std::string ca_file;  // Empty: the system's certificates.
};

struct ClientRequest {
  std::string method = "GET";
  std::string url;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
};

struct ClientResponse {
  // The first of that name, in any letter case.
  std::optional<std::string_view> header(std::string_view name) const;

  int status = 0;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
};

// Thread-safe. It keeps connections alive and sets no limit on them, so it is never a hidden cap: put a
// Semaphore in front of a service that needs one. Certificates and host names are verified; redirects are not
// followed.
class HttpClient {
 public:
  explicit HttpClient(ClientOptions options = {});
  ~HttpClient();

  // Parks; a cancellation point. Any status is a response. Throws std::invalid_argument for a bad request,
  // TimedOut, or another std::runtime_error. A request is repeated only if it is idempotent and a kept
  // connection had closed.
  ClientResponse send(const ClientRequest& request);
  ClientResponse get(std::string url) { return send({.url = std::move(url), .headers = {}, .body = {}}); }

 private:
  class Links;
  const ClientOptions options_;
  std::unique_ptr<Links> links_;
};

}  // namespace eleventh
