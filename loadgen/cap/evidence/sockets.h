// The kernel's tables of TCP and Unix stream sockets, as `ss` reads them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "loadgen/cap/evidence/descriptor.h"

namespace eleventh::loadgen::cap {

struct Socket {
  enum class State : std::uint8_t { kListening, kOpen, kClosed };

  State state = State::kOpen;
  std::uint32_t inode = 0;   // 0 until it is accepted, and once it is closed.
  std::uint32_t unread = 0;  // Bytes, or for a listener the connections that wait to be accepted.

  // TCP.
  std::string host;
  int port = 0;
  std::string peer_host;
  int peer_port = 0;
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;

  // Unix. An accepted socket has its listener's path.
  std::string path;
  std::uint32_t peer_inode = 0;
  std::vector<std::uint32_t> queued_peers;  // Of a listener.

  [[nodiscard]] bool tcp() const { return port != 0; }
};

class SocketTable {
 public:
  // Of the network namespace that `pid` is in, or with 0 of our own. Throws std::system_error.
  explicit SocketTable(int pid);

  // Throws std::system_error.
  [[nodiscard]] std::vector<Socket> read() const;

 private:
  Descriptor netlink_;
};

// Whether the numeric address is one of this machine's own. It sends nothing.
bool is_own_address(const std::string& host);

}  // namespace eleventh::loadgen::cap
