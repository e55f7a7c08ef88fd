#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>

#include "eleventh/threads/tcp_socket.h"

namespace eleventh::detail {

using TlsContext = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;

// One that verifies peers. Reads files, so it blocks.
TlsContext make_tls_context(const std::string& ca_file);

// A client's connection, with or without TLS. For one thread at a time.
class ClientLink {
 public:
  // A null `tls` means plain TCP.
  ClientLink(const std::string& host, uint16_t port, SSL_CTX* tls, Deadline deadline);

  void write(std::string_view head, std::string_view body, Deadline deadline);
  // 0 at an orderly end.
  size_t read(std::span<char> buffer, Deadline deadline);
  // Between requests: false if the server has closed it, or has sent something.
  bool is_quiet();

 private:
  // Repeats an OpenSSL call, carrying its bytes to and from the socket, until it succeeds or the peer closes.
  template <class Call>
  int run_tls(const Call& call, Deadline deadline);

  TcpSocket socket_;
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_{nullptr, SSL_free};
};

}  // namespace eleventh::detail
