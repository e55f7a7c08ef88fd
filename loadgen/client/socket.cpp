#include "loadgen/client/socket.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "loadgen/base/text.h"
#include "loadgen/client/event_loop.h"

namespace eleventh::loadgen {
namespace {

template <typename Value>
void set_option(int fd, int level, int name, Value value) {
  setsockopt(fd, level, name, &value, sizeof value);
}

bool is_name(const std::string& host) {
  in_addr ignored{};
  return host.find(':') == std::string::npos && inet_pton(AF_INET, host.c_str(), &ignored) != 1;
}

}  // namespace

void Socket::open(const Target& target, bool narrow) {
  close();
  fd_ = socket(target.address()->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (fd_ < 0) {
    throw_if_own_limit(errno);
    throw std::system_error(errno, std::generic_category(), "cannot open a socket");
  }
  // The last few descriptors are left for libraries and for reading /proc.
  constexpr int kSpareDescriptors = 16;
  if (fd_ >= sysconf(_SC_OPEN_MAX) - kSpareDescriptors) {
    throw_if_own_limit(EMFILE);
  }
  set_option(fd_, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(fd_, SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
  if (narrow) {
    // The server's kernel sizes its send buffer by the segment, which is 64 KiB on loopback.
    set_option(fd_, IPPROTO_TCP, TCP_MAXSEG, 1400);
    set_option(fd_, SOL_SOCKET, SO_RCVBUF, 4096);
  }
  const bool started = connect(fd_, target.address(), target.address_size()) == 0 || errno == EINPROGRESS;
  connect_error_ = started ? 0 : errno;
  throw_if_own_limit(connect_error_);
  if (target.tls() != nullptr) {
    tls_ = SSL_new(target.tls());
    if (tls_ == nullptr || SSL_set_fd(tls_, fd_) != 1) {
      throw_if_own_limit(ENOMEM);
    }
    if (std::string host = target.request().url.host; is_name(host)) {
      SSL_ctrl(tls_, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, host.data());
    }
  }
}

bool Socket::connect_ended() const {
  pollfd self{.fd = fd_, .events = POLLOUT, .revents = 0};
  return poll(&self, 1, 0) > 0;
}

Socket::Status Socket::finish_connect() {
  socklen_t size = sizeof connect_error_;
  if (connect_error_ == 0) {
    getsockopt(fd_, SOL_SOCKET, SO_ERROR, &connect_error_, &size);
  }
  return connect_error_ == 0 ? Status::kDone : fail(connect_error_);
}

Socket::Status Socket::handshake() {
  if (tls_ == nullptr) {
    return Status::kDone;
  }
  ERR_clear_error();
  const Status status = tls_result(SSL_connect(tls_)).status;
  const long verdict = SSL_get_verify_result(tls_);
  if (status == Status::kFailed && verdict != X509_V_OK && SSL_get_verify_mode(tls_) != 0) {
    error_ = std::string("certificate not trusted (") + X509_verify_cert_error_string(verdict) +
             "); give --cacert FILE, or --insecure";
  }
  return status;
}

Socket::Result Socket::read(std::span<char> buffer) {
  if (tls_ == nullptr) {
    return plain_result(recv(fd_, buffer.data(), buffer.size(), 0), Status::kWantRead);
  }
  return tls_result(SSL_read(tls_, buffer.data(), static_cast<int>(buffer.size())));
}

Socket::Result Socket::write(std::string_view bytes) {
  if (tls_ == nullptr) {
    return plain_result(send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL), Status::kWantWrite);
  }
  return tls_result(SSL_write(tls_, bytes.data(), static_cast<int>(bytes.size())));
}

void Socket::close() {
  SSL_free(tls_);
  tls_ = nullptr;
  if (fd_ >= 0) {
    ::close(fd_);
    fd_ = -1;
  }
}

Socket::Status Socket::fail(int error) {
  throw_if_own_limit(error);
  error_ = to_lower(std::generic_category().message(error));
  return Status::kFailed;
}

Socket::Result Socket::plain_result(long result, Status blocked) {
  if (result > 0) {
    return {Status::kDone, static_cast<std::size_t>(result)};
  }
  if (result == 0) {
    return {Status::kClosed};
  }
  return {errno == EAGAIN ? blocked : fail(errno)};
}

Socket::Result Socket::tls_result(int result) {
  const int system_error = errno;
  switch (SSL_get_error(tls_, result)) {
    case SSL_ERROR_NONE:
      return {Status::kDone, static_cast<std::size_t>(result)};
    case SSL_ERROR_WANT_READ:
      return {Status::kWantRead};
    case SSL_ERROR_WANT_WRITE:
      return {Status::kWantWrite};
    case SSL_ERROR_ZERO_RETURN:
      return {Status::kClosed};
    case SSL_ERROR_SYSCALL:
      ERR_clear_error();
      return {system_error == 0 ? Status::kClosed : fail(system_error)};
    default:
      const char* reason = ERR_reason_error_string(ERR_peek_error());
      error_ = std::string("TLS failed: ") + (reason != nullptr ? reason : "unknown error");
      ERR_clear_error();  // The queue is the thread's, and would taint other connections.
      return {Status::kFailed};
  }
}

}  // namespace eleventh::loadgen
