#include "http/client_link.h"

#include <openssl/err.h>

#include <array>
#include <system_error>
#include <utility>

#include "eleventh/threads/this_thread.h"

namespace eleventh::detail {
namespace {

constexpr size_t kTlsRecord = 16UL << 10;

Duration time_left(Deadline deadline) {
  const Duration left = deadline - Clock::now();
  if (left <= Duration::zero()) throw TimedOut("the HTTP call took too long");
  return left;
}

[[noreturn]] void fail_tls(const SSL* tls) {
  const long verdict = SSL_get_verify_result(tls);
  const char* reason = verdict != X509_V_OK ? X509_verify_cert_error_string(verdict)
                                            : ERR_reason_error_string(ERR_get_error());
  throw std::runtime_error(std::string("TLS failed: ") + (reason != nullptr ? reason : "no reason given"));
}

}  // namespace

TlsContext make_tls_context(const std::string& ca_file) {
  TlsContext context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!context) throw std::bad_alloc();
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  const int loaded = ca_file.empty() ? SSL_CTX_set_default_verify_paths(context.get())
                                     : SSL_CTX_load_verify_locations(context.get(), ca_file.c_str(), nullptr);
  if (loaded != 1) throw std::invalid_argument("cannot read certificates from '" + ca_file + "'");
  return context;
}

ClientLink::ClientLink(const std::string& host, uint16_t port, SSL_CTX* tls, Deadline deadline)
    : socket_(TcpSocket::connect(host, port, time_left(deadline))) {
  if (tls == nullptr) return;
  tls_.reset(SSL_new(tls));
  SSL_set_bio(tls_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls_.get()), host.c_str()) != 1) {
    SSL_set_tlsext_host_name(tls_.get(), host.c_str());
    if (SSL_set1_host(tls_.get(), host.c_str()) != 1) fail_tls(tls_.get());
  }
  if (run_tls([&] { return SSL_connect(tls_.get()); }, deadline) == 0) fail_tls(tls_.get());
}

template <class Call>
int ClientLink::run_tls(const Call& call, Deadline deadline) {
  std::array<char, kTlsRecord> bytes;
  while (true) {
    // OpenSSL keeps errors for each OS thread, so they are read before this thread can park.
    ERR_clear_error();
    const int result = call();
    const int outcome = SSL_get_error(tls_.get(), result);
    if (outcome == SSL_ERROR_ZERO_RETURN) return 0;
    if (outcome != SSL_ERROR_NONE && outcome != SSL_ERROR_WANT_READ) fail_tls(tls_.get());
    for (int size = 0; (size = BIO_read(SSL_get_wbio(tls_.get()), bytes.data(), bytes.size())) > 0;) {
      socket_.write({bytes.data(), static_cast<size_t>(size)}, time_left(deadline));
    }
    if (outcome == SSL_ERROR_NONE) return result;
    const size_t size = socket_.read(bytes, time_left(deadline));
    if (size == 0)
      throw std::system_error(std::make_error_code(std::errc::connection_reset), "TLS was cut short");
    BIO_write(SSL_get_rbio(tls_.get()), bytes.data(), static_cast<int>(size));
  }
}

void ClientLink::write(std::string_view head, std::string_view body, Deadline deadline) {
  // In pieces, as the socket's own timeout starts again with each sign of progress.
  const size_t piece_size = tls_ ? kTlsRecord : 16 * kTlsRecord;
  while (!head.empty() || !body.empty()) {
    if (tls_) {
      std::string_view& rest = head.empty() ? body : head;
      const auto size = static_cast<int>(std::min(rest.size(), piece_size));
      if (run_tls([&] { return SSL_write(tls_.get(), rest.data(), size); }, deadline) == 0)
        fail_tls(tls_.get());
      rest.remove_prefix(size);
    } else {
      socket_.write(std::exchange(head, {}), body.substr(0, piece_size), time_left(deadline));
      body.remove_prefix(std::min(body.size(), piece_size));
    }
  }
}

size_t ClientLink::read(std::span<char> buffer, Deadline deadline) {
  if (!tls_) return socket_.read(buffer, time_left(deadline));
  return run_tls([&] { return SSL_read(tls_.get(), buffer.data(), static_cast<int>(buffer.size())); },
                 deadline);
}

bool ClientLink::is_quiet() {
  try {
    std::array<char, 1> byte{};
    return !socket_.try_read(byte).has_value();
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace eleventh::detail
