#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "loadgen/client/target.h"

struct ssl_st;

namespace eleventh::loadgen {

// A non-blocking TCP connection, with TLS if the target has it.
class Socket {
 public:
  enum class Status : std::uint8_t { kDone, kWantRead, kWantWrite, kClosed, kFailed };
  struct Result {
    Status status;
    std::size_t bytes = 0;
  };

  Socket() = default;
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { close(); }

  // Starts to connect; the descriptor turns writable when that has ended, well or badly.
  // A `narrow` socket buffers little, as on a slow link. Throws NoJudgement at our own limits.
  void open(const Target& target, bool narrow);
  [[nodiscard]] bool connect_ended() const;
  Status finish_connect();
  Status handshake();

  Result read(std::span<char> buffer);
  Result write(std::string_view bytes);

  // Resets the connection: the server learns of it at its next write, and the port is free at once.
  void close();

  [[nodiscard]] int fd() const { return fd_; }

  // Why the last call gave kFailed.
  [[nodiscard]] const std::string& error() const { return error_; }

 private:
  Status fail(int error);
  Result plain_result(long result, Status blocked);
  Result tls_result(int result);

  int fd_ = -1;
  int connect_error_ = 0;
  ssl_st* tls_ = nullptr;
  std::string error_;
};

}  // namespace eleventh::loadgen
