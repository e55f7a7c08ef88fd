#include "conformance/subject/socket.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>
#include <utility>

#include "conformance/base/errors.h"
#include "conformance/base/interrupt.h"

namespace eleventh::conformance {

bool readable_soon(int descriptor) {
  // A slow subject or a busy machine makes spinning a waste, so after a few misses it is only tried now and
  // then.
  thread_local unsigned misses = 0;
  ++misses;
  if (misses > 4 && misses % 64 != 0) return false;
  const auto give_up = Clock::now() + std::chrono::microseconds(150);
  pollfd watched{descriptor, POLLIN, 0};
  while (poll(&watched, 1, 0) <= 0) {
    if (Clock::now() > give_up) return false;
  }
  misses = 0;
  return true;
}

void acknowledge_promptly(int descriptor) {
  const int on = 1;
  setsockopt(descriptor, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
}

Socket::Socket(const Address& address, Duration limit) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found) != 0) {
    throw NoJudgement("cannot resolve " + address.host);
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(found, freeaddrinfo);
  const timeval timeout{limit.count() / 1000, limit.count() % 1000 * 1000};
  const int on = 1;
  for (; found != nullptr && !open(); found = found->ai_next) {
    descriptor_ = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor_ < 0 && (errno == EMFILE || errno == ENFILE)) {
      throw NoJudgement("the suite is out of file descriptors; raise `ulimit -n` to 2,048");
    }
    setsockopt(descriptor_, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (connect(descriptor_, found->ai_addr, found->ai_addrlen) != 0) {
      const bool out_of_ports = errno == EADDRNOTAVAIL && found->ai_next == nullptr;
      close(/*reset=*/true);
      if (out_of_ports) {
        throw NoJudgement("the suite is out of local ports");
      }
    }
  }
}

void Socket::write(std::string_view bytes) const {
  send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  acknowledge_promptly(descriptor_);
}

void Socket::finish_writing() const { shutdown(descriptor_, SHUT_WR); }

bool Socket::readable(Duration wait) const {
  pollfd watched{descriptor_, POLLIN, 0};
  const bool ready = open() && ((wait.count() > 0 && readable_soon(descriptor_)) ||
                                poll(&watched, 1, static_cast<int>(wait.count())) > 0);
  stop_if_interrupted();
  return ready;
}

bool Socket::read(std::string& into, Duration wait) {
  if (!readable(wait)) {
    return false;
  }
  std::array<char, 65536> buffer;  // NOLINT(*-member-init): recv fills what is used.
  const auto size = recv(descriptor_, buffer.data(), buffer.size(), 0);
  if (size > 0) {
    into.append(buffer.data(), static_cast<std::size_t>(size));
  } else {
    close(/*reset=*/true);
  }
  return true;
}

void Socket::close(bool reset) {
  if (open()) {
    const linger how{reset ? 1 : 0, 0};
    setsockopt(descriptor_, SOL_SOCKET, SO_LINGER, &how, sizeof how);
    ::close(std::exchange(descriptor_, -1));
  }
}

}  // namespace eleventh::conformance
