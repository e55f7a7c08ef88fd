#include "eleventh/threads/tcp_socket.h"

#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <system_error>

#include "eleventh/threads/this_thread.h"
#include "threads/descriptor.h"
#include "threads/thread.h"

namespace eleventh {
namespace {

using detail::Ready;

[[noreturn]] void fail(int error, const std::string& what) {
  throw std::system_error(error, std::generic_category(), what);
}

}  // namespace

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
  std::array<char, NI_MAXHOST> text{};
  if (getpeername(descriptor_->fd(), address, &size) == 0)
    getnameinfo(address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

}  // namespace eleventh
