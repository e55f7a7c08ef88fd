#include "eleventh/threads/tcp_socket.h"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <system_error>

#include "eleventh/threads/this_thread.h"
#include "threads/addresses.h"
#include "threads/descriptor.h"
#include "threads/thread.h"

namespace eleventh {
namespace {

using detail::Ready;

[[noreturn]] void fail(int error, const std::string& what) {
  throw std::system_error(error, std::generic_category(), what);
}

// Returns an errno value, or 0.
int finish_connecting(detail::Descriptor& descriptor, Deadline deadline) {
  if (!descriptor.wait(Ready::write, "a TCP connection", deadline)) return ETIMEDOUT;
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(descriptor.fd(), SOL_SOCKET, SO_ERROR, &error, &size);
  return error;
}

}  // namespace

TcpSocket TcpSocket::connect(const std::string& host, uint16_t port, Duration timeout) {
  const Deadline deadline = deadline_after(timeout);
  const detail::Addresses addresses = detail::resolve(host, port, deadline);
  int error = 0;
  for (const addrinfo* address = addresses.get(); address != nullptr; address = address->ai_next) {
    const int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) {
      error = errno;
      continue;
    }
    const int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    error = ::connect(fd, address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
    TcpSocket connection(fd);
    // An address that never answers must leave time for the next.
    const Deadline now = Clock::now();
    const Deadline share = address->ai_next != nullptr ? now + (deadline - now) / 2 : deadline;
    if (error == EINPROGRESS) error = finish_connecting(connection.descriptor(), share);
    if (error == 0) return connection;
  }
  const std::string what = "cannot connect to " + host + ":" + std::to_string(port);
  if (error == ETIMEDOUT) throw TimedOut(what + " in time");
  fail(error, what);
}

TcpSocket::TcpSocket(int descriptor) : descriptor_(std::make_unique<detail::Descriptor>(descriptor)) {}
TcpSocket::TcpSocket(TcpSocket&&) noexcept = default;
TcpSocket& TcpSocket::operator=(TcpSocket&&) noexcept = default;
TcpSocket::~TcpSocket() = default;

std::optional<size_t> TcpSocket::try_read(std::span<char> buffer) {
  const ssize_t size = descriptor_->receive(buffer);
  if (size >= 0) return size;
  if (errno != EAGAIN) fail(errno, "cannot read from the socket");
  return std::nullopt;
}

size_t TcpSocket::try_write(std::string_view first, std::string_view second) {
  ssize_t size = 0;
  if (second.empty()) {
    size = send(descriptor_->fd(), first.data(), first.size(), MSG_NOSIGNAL);
  } else {
    std::array<iovec, 2> parts{
        {{const_cast<char*>(first.data()), first.size()}, {const_cast<char*>(second.data()), second.size()}}};
    const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    size = sendmsg(descriptor_->fd(), &message, MSG_NOSIGNAL);
  }
  if (size >= 0) return size;
  if (errno != EAGAIN) fail(errno, "cannot write to the socket");
  return 0;
}

size_t TcpSocket::read(std::span<char> buffer, Duration timeout) {
  detail::share_carrier();
  this_thread::check_cancelled();
  const Deadline deadline = deadline_after(timeout);
  while (true) {
    if (const std::optional<size_t> size = try_read(buffer)) return *size;
    if (!descriptor_->wait(Ready::read, "data from a socket", deadline))
      throw TimedOut("the peer sent nothing in time");
  }
}

// The kernel calls a socket writable only once a third of its buffer is free, which a slow reader may need
// longer than the timeout to achieve. So the write is also tried unasked.
void TcpSocket::write(std::string_view first, std::string_view second, Duration timeout) {
  constexpr int kTriesPerTimeout = 4;
  for (int tries_in_vain = 0;;) {
    const size_t written = try_write(first, second);
    const size_t of_first = std::min(written, first.size());
    first.remove_prefix(of_first);
    second.remove_prefix(written - of_first);
    if (first.empty() && second.empty()) return detail::share_carrier();
    if (written > 0) tries_in_vain = 0;
    if (tries_in_vain == kTriesPerTimeout) throw TimedOut("the peer stopped reading");
    const Deadline next_try = deadline_after(timeout / kTriesPerTimeout);
    if (!descriptor_->wait(Ready::write, "a slow reader", next_try)) ++tries_in_vain;
  }
}

void TcpSocket::shutdown_sending() { ::shutdown(descriptor_->fd(), SHUT_WR); }
void TcpSocket::shutdown() { ::shutdown(descriptor_->fd(), SHUT_RDWR); }

std::string TcpSocket::peer_address() const {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  return getpeername(descriptor_->fd(), address, &size) == 0 ? detail::numeric_host(address, size) : "";
}

}  // namespace eleventh
