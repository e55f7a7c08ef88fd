// A client made of plain blocking system calls, which shares no code with the server that it tests.
#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <optional>
#include <string>

#include "eleventh/http/server.h"
#include "reference/tests/support.h"
#include "support/process.h"

namespace eleventh {

inline std::string length(size_t size) { return "Content-Length: " + std::to_string(size) + "\r\n"; }

struct Reply {
  int status = 0;  // 0 if the connection ended first.
  std::string head;
  std::string body;
};

class Wire {
 public:
  explicit Wire(uint16_t port) : fd_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const int on = 1;
    const timeval patience{kPatience / 1s, 0};
    setsockopt(fd_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    connected = connect(fd_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  }
  ~Wire() { leave(); }
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;

  Wire& send(std::string_view bytes) {
    ::send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    return *this;
  }
  Wire& request(const std::string& line, const std::string& headers = "") {
    return send(line + " HTTP/1.1\r\nHost: test\r\n" + headers + "\r\n");
  }
  // Sends as much of a megabyte as the connection takes without waiting.
  void fill_the_buffers() const {
    const std::string bytes(1 << 20, 'x');
    ::send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  }
  Wire& half_close() {
    shutdown(fd_, SHUT_WR);
    return *this;
  }
  void leave() {
    if (fd_ >= 0) close(std::exchange(fd_, -1));
  }
  void reset() {
    const linger abort{1, 0};
    setsockopt(fd_, SOL_SOCKET, SO_LINGER, &abort, sizeof abort);
    leave();
  }

  // Up to and including `end`, or all that comes before the connection ends.
  std::string read_through(std::string_view end) {
    while (!pending_.contains(end) && receive()) {
    }
    const size_t at = pending_.find(end);
    return read(at == std::string::npos ? pending_.size() : at + end.size());
  }
  std::string read(size_t size) {
    while (pending_.size() < size && receive()) {
    }
    std::string taken = pending_.substr(0, size);
    pending_.erase(0, size);
    return taken;
  }
  std::string read_to_end() { return read(std::string::npos); }
  Reply read_head() {
    Reply reply{.head = read_through("\r\n\r\n")};
    if (reply.head.starts_with("HTTP/1.1 ")) reply.status = std::stoi(reply.head.substr(9));
    return reply;
  }
  // For a reply with a Content-Length.
  Reply reply() {
    Reply reply = read_head();
    const size_t length = reply.head.find("Content-Length: ");
    if (length != std::string::npos) reply.body = read(std::stoul(reply.head.substr(length + 16)));
    return reply;
  }

  // Asks for a WebSocket.
  Reply upgrade(const std::string& path) {
    return request("GET " + path,
                   "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
                   "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n")
        .read_head();
  }

  bool connected;
  bool was_reset = false;
  size_t read_size = 65536;

 private:
  bool receive() {
    std::array<char, 65536> buffer;
    const ssize_t size = TEMP_FAILURE_RETRY(recv(fd_, buffer.data(), read_size, 0));
    was_reset = was_reset || (size < 0 && errno == ECONNRESET);
    if (size > 0) pending_.append(buffer.data(), size);
    EXPECT_FALSE(size < 0 && errno == EAGAIN) << "the server fell silent";
    return size > 0;
  }

  int fd_;
  std::string pending_;
};

// From a program's "listening on" line.
inline uint16_t announced_port(support::Process& process) {
  const std::optional<std::string> line = process.read_line(kPatience);
  if (!line) throw std::runtime_error("no announcement: " + process.error_output());
  return static_cast<uint16_t>(std::stoi(line->substr(line->rfind(':') + 1)));
}

// Define routes on app_ and set options_; the first use of port() starts the server.
class Served : public testing::Test {
 protected:
  void TearDown() override { server_.reset(); }
  uint16_t port() {
    if (!server_) server_.emplace(app_, options_);
    return server_->port();
  }
  Reply call(const std::string& line, const std::string& headers = "") {
    return Wire(port()).request(line, headers).reply();
  }
  Handler note(const std::string& text) {
    return [this, text](Exchange&) { journal_.add(text); };
  }

  const Runtime runtime_{{.carriers = 2}};
  const CapturedLog log_;
  Journal journal_;
  Event gate_;
  Shutdown shutdown_;
  ServerOptions options_{.port = 0, .shutdown = &shutdown_};
  App app_;
  std::optional<Server> server_;
};

}  // namespace eleventh
