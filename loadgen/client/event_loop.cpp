#include "loadgen/client/event_loop.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "loadgen/base/errors.h"

namespace eleventh::loadgen {
namespace {

int checked(int result) {
  if (result < 0) {
    throw_if_own_limit(errno);
    throw std::system_error(errno, std::generic_category(), "epoll");
  }
  return result;
}

void control(int epoll, int operation, int fd, EventLoop::Handler& handler, std::uint32_t events) {
  epoll_event event{.events = events, .data = {.ptr = &handler}};
  checked(epoll_ctl(epoll, operation, fd, &event));
}

}  // namespace

// The buffer is larger than a TLS record, so that no decrypted byte stays behind, unsignalled.
EventLoop::EventLoop() : epoll_(checked(epoll_create1(EPOLL_CLOEXEC))), buffer_(65536) {}

EventLoop::~EventLoop() { close(epoll_); }

void EventLoop::watch(int fd, Handler& handler, std::uint32_t events) const {
  control(epoll_, EPOLL_CTL_ADD, fd, handler, events);
}

void EventLoop::rewatch(int fd, Handler& handler, std::uint32_t events) const {
  control(epoll_, EPOLL_CTL_MOD, fd, handler, events);
}

void EventLoop::poll(Instant deadline) {
  std::array<epoll_event, 256> events;  // Filled by the kernel.
  const Instant start = Clock::now();
  const Duration wait = std::min<Duration>(std::max(deadline, start) - start, 100ms);
  if (wait > 0s && wait < 1ms) {  // epoll_wait() counts whole milliseconds.
    pollfd self{.fd = epoll_, .events = POLLIN, .revents = 0};
    const timespec timeout{.tv_sec = 0, .tv_nsec = std::chrono::nanoseconds(wait).count()};
    ppoll(&self, 1, &timeout, nullptr);
  }
  const int count = epoll_wait(epoll_, events.data(), events.size(), static_cast<int>(wait / 1ms));
  idle_ += Clock::now() - start;
  for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(std::max(count, 0)))) {
    static_cast<Handler*>(event.data.ptr)->on_ready(event.events);
  }
}

void throw_if_own_limit(int error) {
  std::string lack;
  if (error == EMFILE) {
    rlimit descriptors{};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    lack = fmt::format("descriptors (it may open {}; raise ulimit -Hn)", descriptors.rlim_cur);
  } else if (error == EADDRNOTAVAIL) {
    lack = "local ports (see net.ipv4.ip_local_port_range)";
  } else if (error == ENFILE || error == ENOMEM || error == ENOBUFS || error == ENOSPC) {
    lack = fmt::format("kernel resources ({})", std::generic_category().message(error));
  } else {
    return;
  }
  throw NoJudgement(
      fmt::format("the generator ran out of {}. That is its own limit, not the server's", lack));
}

}  // namespace eleventh::loadgen
