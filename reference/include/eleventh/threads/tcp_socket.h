// TCP in blocking style: a call that must wait parks its thread.
//
//   TcpSocket socket = TcpSocket::connect("localhost", 6379, 2s);
//   socket.write("PING\r\n", 2s);
//   size_t size = socket.read(buffer, 2s);
//
// Waits are cancellation points. A timeout throws TimedOut, and any other failure std::system_error.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "eleventh/threads/time.h"

namespace eleventh {
namespace detail {
class Descriptor;
}

// One thread may read while another writes.
class TcpSocket {
 public:
  // Looks `host` up, and tries each of its addresses in turn, all within the timeout.
  static TcpSocket connect(const std::string& host, uint16_t port, Duration timeout);
  // Takes over a connected, non-blocking socket.
  explicit TcpSocket(int descriptor);
  TcpSocket(TcpSocket&&) noexcept;
  TcpSocket& operator=(TcpSocket&&) noexcept;
  ~TcpSocket();

  // At least one byte, or 0 once the peer has finished sending.
  size_t read(std::span<char> buffer, Duration timeout);
  // All of `first`, then all of `second`. The timeout starts again whenever the peer takes some.
  void write(std::string_view first, std::string_view second, Duration timeout);
  void write(std::string_view bytes, Duration timeout) { write(bytes, {}, timeout); }

  // Never park: nothing, or 0 bytes written, if they would have to.
  std::optional<size_t> try_read(std::span<char> buffer);
  size_t try_write(std::string_view first, std::string_view second = {});

  void shutdown_sending();
  // Fails the reads and writes of every thread, now and later.
  void shutdown();
  // Without the port; empty if the peer has gone.
  std::string peer_address() const;

  detail::Descriptor& descriptor() { return *descriptor_; }

 private:
  std::unique_ptr<detail::Descriptor> descriptor_;
};

}  // namespace eleventh
