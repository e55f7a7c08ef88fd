#include "http/listener.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <system_error>

#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"
#include "threads/addresses.h"
#include "threads/thread.h"

namespace eleventh::detail {
namespace {

using namespace std::chrono_literals;

void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

int listen_on(const std::string& host, uint16_t port) {
  raise_descriptor_limit();
  const auto address = resolve(host, port).front();
  const int fd = socket(address.protocol().family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const int on = 1;
  // Accepted sockets inherit TCP_NODELAY, and the kernel caps the backlog at net.core.somaxconn.
  if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
      bind(fd, address.data(), address.size()) != 0 || listen(fd, UINT16_MAX) != 0) {
    const int error = errno;
    if (fd >= 0) close(fd);
    throw std::system_error(error, std::generic_category(),
                            "cannot listen on " + host + ":" + std::to_string(port));
  }
  return fd;
}

}  // namespace

Listener::Listener(const std::string& host, uint16_t port) : descriptor_(listen_on(host, port)) {}

uint16_t Listener::port() const {
  sockaddr_in6 address{};  // The port has the same place in both families.
  socklen_t size = sizeof address;
  getsockname(descriptor_.fd(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

int Listener::try_accept() {
  return accept4(descriptor_.fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

int Listener::accept() {
  while (true) {
    share_carrier();
    this_thread::check_cancelled();
    if (const int fd = try_accept(); fd >= 0) return fd;
    const int error = errno;
    if (error == EAGAIN) {
      descriptor_.wait(Ready::read, "a connection", kNever);
    } else if (error == EMFILE || error == ENFILE || error == ENOBUFS || error == ENOMEM) {
      if (Clock::now() >= next_warning_) {
        log(LogLevel::warning,
            "new connections must wait: " + std::generic_category().message(error) + " (see ulimit -n)");
        next_warning_ = deadline_after(10s);
      }
      this_thread::sleep_for(10ms);
    }
  }
}

}  // namespace eleventh::detail
