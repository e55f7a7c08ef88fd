#include "support/loopback_port.h"

#include <sys/socket.h>
#include <unistd.h>

#include <system_error>

namespace eleventh::support {

sockaddr_in loopback_address(uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

LoopbackPort::LoopbackPort() : fd_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address = loopback_address(0);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  const int on = 1;
  if (fd_ < 0 || setsockopt(fd_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(fd_, generic, size) != 0 || getsockname(fd_, generic, &size) != 0) {
    const int error = errno;
    if (fd_ >= 0) close(fd_);
    throw std::system_error(error, std::generic_category(), "cannot get a port on loopback");
  }
  number_ = ntohs(address.sin_port);
}

LoopbackPort::~LoopbackPort() { close(fd_); }

}  // namespace eleventh::support
