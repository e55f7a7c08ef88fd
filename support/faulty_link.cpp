#include "support/faulty_link.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <system_error>
#include <vector>

namespace eleventh::support {
namespace {

constexpr int kPollMilliseconds = 5;  // How soon the relay notices thaw() and its own end.

int without_delay(int fd) {
  const int on = 1;
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return fd;
}

}  // namespace

FaultyLink::FaultyLink(uint16_t target_port) : target_port_(target_port) {
  if (listen(without_delay(listener_.fd()), SOMAXCONN) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot listen");
  }
  thread_ = std::thread([this] { relay(); });
}

FaultyLink::~FaultyLink() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  thread_.join();
  for (const Pair& pair : pairs_) {
    close(pair.client);
    close(pair.server);
  }
}

void FaultyLink::cut() {
  const std::lock_guard lock(mutex_);
  cut_all();
}

void FaultyLink::cut_all() {
  for (const Pair& pair : pairs_) shutdown(pair.client, SHUT_RDWR);
}

void FaultyLink::freeze() {
  const std::lock_guard lock(mutex_);
  frozen_ = true;
}

void FaultyLink::thaw() {
  const std::lock_guard lock(mutex_);
  frozen_ = false;
}

void FaultyLink::fail_after(std::string text, Fault fault) {
  const std::lock_guard lock(mutex_);
  trigger_ = std::move(text);
  fault_ = fault;
}

void FaultyLink::relay() {
  std::unique_lock lock(mutex_);
  while (!closing_) {
    std::vector<pollfd> watched{{listener_.fd(), POLLIN, 0}};
    for (const Pair& pair : pairs_)
      watched.insert(watched.end(), {{pair.client, POLLIN, 0}, {pair.server, POLLIN, 0}});
    const size_t count = frozen_ ? 0 : watched.size();
    lock.unlock();
    poll(watched.data(), count, kPollMilliseconds);
    lock.lock();
    size_t next = 1;
    pairs_.remove_if([&](const Pair& pair) {
      const bool client_ready = watched[next++].revents != 0;
      const bool server_ready = watched[next++].revents != 0;
      if ((!client_ready || pass_on(pair.client, pair.server, true)) &&
          (!server_ready || pass_on(pair.server, pair.client, false))) {
        return false;
      }
      close(pair.client);
      close(pair.server);
      return true;
    });
    if (watched[0].revents != 0) accept_client();
  }
}

void FaultyLink::accept_client() {
  const Pair pair{accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC),
                  without_delay(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0))};
  const sockaddr_in target = loopback_address(target_port_);
  if (connect(pair.server, reinterpret_cast<const sockaddr*>(&target), sizeof target) != 0)
    shutdown(pair.client, SHUT_RDWR);
  pairs_.push_back(pair);
}

bool FaultyLink::pass_on(int from, int to, bool from_client) {
  if (frozen_) return true;
  std::array<char, 16384> buffer{};
  const ssize_t size = recv(from, buffer.data(), buffer.size(), 0);
  if (size <= 0 || send(to, buffer.data(), size, MSG_NOSIGNAL) != size) return false;
  if (from_client && !trigger_.empty() &&
      std::string_view(buffer.data(), size).find(trigger_) != std::string_view::npos) {
    trigger_.clear();
    frozen_ = fault_ == Fault::freeze;
    if (fault_ == Fault::cut) cut_all();
  }
  return true;
}

}  // namespace eleventh::support
