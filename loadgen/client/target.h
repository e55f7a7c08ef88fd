#pragma once

#include <sys/socket.h>

#include <memory>

#include "loadgen/request/request.h"

struct ssl_ctx_st;

namespace eleventh::loadgen {

// A request with all that sending it takes: its bytes, one address, and the TLS settings.
// It does not change once made, so threads may share it.
class Target {
 public:
  // Looks the host up. Throws NoJudgement if that fails, and UsageError for a bad request.
  explicit Target(Request request);

  [[nodiscard]] const Request& request() const { return request_; }
  [[nodiscard]] const RequestTemplate& wire() const { return wire_; }
  [[nodiscard]] const sockaddr* address() const;
  [[nodiscard]] socklen_t address_size() const { return address_size_; }
  [[nodiscard]] ssl_ctx_st* tls() const { return tls_.get(); }  // Null without TLS.

 private:
  void resolve();
  void prepare_tls();

  Request request_;
  RequestTemplate wire_;
  sockaddr_storage address_{};
  socklen_t address_size_ = 0;
  std::shared_ptr<ssl_ctx_st> tls_;
};

}  // namespace eleventh::loadgen
