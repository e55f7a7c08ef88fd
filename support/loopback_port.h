// A TCP port on loopback that the kernel chose, and gives to nobody else while this object lives.
//
//   LoopbackPort port;
//   Process server({"postgres", "-p", std::to_string(port.number())});
#pragma once

#include <netinet/in.h>

#include <cstdint>

namespace eleventh::support {

sockaddr_in loopback_address(uint16_t port);

// Connections are refused until someone listens: on fd(), or on a socket of their own with SO_REUSEADDR.
class LoopbackPort {
 public:
  LoopbackPort();  // Throws std::system_error.
  ~LoopbackPort();
  LoopbackPort(const LoopbackPort&) = delete;
  LoopbackPort& operator=(const LoopbackPort&) = delete;

  uint16_t number() const { return number_; }
  int fd() const { return fd_; }

 private:
  int fd_;
  uint16_t number_ = 0;
};

}  // namespace eleventh::support
