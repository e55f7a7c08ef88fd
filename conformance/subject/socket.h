#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "conformance/base/time.h"

namespace eleventh::conformance {

struct Address {
  std::string host = "127.0.0.1";
  int port = 0;
};

// Call after sending. A server without TCP_NODELAY holds its body back until its head is acknowledged, which
// would otherwise take 40 ms for every reply.
void acknowledge_promptly(int descriptor);

// A client's TCP connection, byte for byte. It is reset when destroyed, which spares the ports
// that thousands of cases a second would leave in TIME_WAIT. It is for the thread that made it.
class Socket {
 public:
  // Closed from the start if the server cannot be reached within `limit`. Throws NoJudgement if
  // the suite itself is out of descriptors or ports.
  Socket(const Address& address, Duration limit);
  ~Socket();
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;

  bool open() const;
  // A failure shows as the end of the connection at the next read.
  void write(std::string_view bytes) const;
  void finish_writing() const;
  bool readable(Duration wait) const;
  // Appends what arrives first, and closes at the end of the stream. False if `wait` passed.
  bool read(std::string& into, Duration wait);
  void close(bool reset);

 private:
  struct Stream;
  std::unique_ptr<Stream> stream_;
};

}  // namespace eleventh::conformance
