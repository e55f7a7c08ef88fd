#include "loadgen/client/target.h"

#include <fmt/format.h>
#include <netdb.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "loadgen/base/errors.h"

namespace eleventh::loadgen {
namespace {

bool accepts_connections(const addrinfo& candidate) {
  const int fd = socket(candidate.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd < 0) {
    return false;
  }
  const timeval timeout{.tv_sec = 2, .tv_usec = 0};
  setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  const bool connected = connect(fd, candidate.ai_addr, candidate.ai_addrlen) == 0;
  close(fd);
  return connected;
}

}  // namespace

Target::Target(Request request) : request_(std::move(request)), wire_(request_) {
  if (request_.url.tls()) {
    prepare_tls();
  }
  resolve();
}

const sockaddr* Target::address() const { return reinterpret_cast<const sockaddr*>(&address_); }

void Target::resolve() {
  const Url& url = request_.url;
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(url.host.c_str(), url.port.c_str(), &hints, &found)) {
    throw NoJudgement(fmt::format("cannot find the host {}: {}", url.host, gai_strerror(error)));
  }
  // A service often listens on only one of a name's addresses, as with ::1 and 127.0.0.1.
  const addrinfo* chosen = found;
  while (chosen->ai_next != nullptr && !accepts_connections(*chosen)) {
    chosen = chosen->ai_next;
  }
  address_size_ = chosen->ai_addrlen;
  std::memcpy(&address_, chosen->ai_addr, address_size_);
  freeaddrinfo(found);
}

void Target::prepare_tls() {
  tls_.reset(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!tls_) {
    throw NoJudgement("OpenSSL cannot start; check its configuration");
  }
  SSL_CTX* context = tls_.get();
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE);
  // Many servers close without a TLS goodbye. HTTP's own framing still reveals a cut body.
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
  if (request_.insecure) {
    return;
  }
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  if (request_.ca_file.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else if (SSL_CTX_load_verify_file(context, request_.ca_file.c_str()) != 1) {
    throw UsageError(fmt::format("cannot read a PEM certificate from {}", request_.ca_file));
  }
  X509_VERIFY_PARAM* checks = SSL_CTX_get0_param(context);
  const std::string& host = request_.url.host;
  if (X509_VERIFY_PARAM_set1_ip_asc(checks, host.c_str()) != 1) {
    X509_VERIFY_PARAM_set1_host(checks, host.c_str(), host.size());
  }
}

}  // namespace eleventh::loadgen
