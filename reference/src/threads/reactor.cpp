#include "threads/reactor.h"

#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <mutex>
#include <span>
#include <system_error>

namespace eleventh::detail {

Reactor::OwnedFd::OwnedFd(int fd) : fd_(fd) {
  if (fd < 0) throw std::system_error(errno, std::generic_category(), "cannot start a carrier");
}

Reactor::OwnedFd::~OwnedFd() { close(fd_); }

// The doorbell and the alarm are never read: each ring is an edge of its own.
Reactor::Reactor()
    : epoll_(epoll_create1(EPOLL_CLOEXEC)),
      doorbell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      alarm_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) {
  control(EPOLL_CTL_ADD, doorbell_.get(), EPOLLIN, &doorbell_);
  control(EPOLL_CTL_ADD, alarm_.get(), EPOLLIN, &alarm_);
}

void Reactor::control(int operation, int fd, uint32_t events, void* tag) {
  epoll_event event{.events = events | EPOLLET, .data = {.ptr = tag}};
  if (epoll_ctl(epoll_.get(), operation, fd, &event) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot watch a socket");
}

void Reactor::subscribe(int fd, uint32_t events, Subscriber& subscriber) {
  control(EPOLL_CTL_ADD, fd, events, &subscriber);
}

void Reactor::resubscribe(int fd, uint32_t events, Subscriber& subscriber) {
  control(EPOLL_CTL_MOD, fd, events, &subscriber);
}

// Closing would not do, as a child process that has yet to exec keeps the socket open.
void Reactor::unsubscribe(int fd, std::shared_ptr<Subscriber> subscriber) {
  epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
  if (on_this_thread_ == this) return;
  const std::lock_guard lock(leavers_lock_);
  leavers_.push_back(std::move(subscriber));
  has_leavers_.store(true, std::memory_order_relaxed);
}

void Reactor::interrupt() { eventfd_write(doorbell_.get(), 1); }

// An alarm that is too early only costs a turn, so it is never put back.
void Reactor::sleep(Deadline until) {
  if (until < alarm_at_) {
    if (poll()) return;  // A busy carrier meets its deadlines without one.
    set_alarm(until);
  }
  deliver(-1);
}

// A timerfd, because epoll's own timeout is late by design: by a thousandth, and at least 50 µs.
void Reactor::set_alarm(Deadline when) {
  using namespace std::chrono_literals;
  const std::chrono::nanoseconds time = std::max<Duration>(when.time_since_epoch(), 1ns);
  const itimerspec setting{.it_value = {.tv_sec = time / 1s, .tv_nsec = (time % 1s).count()}};
  timerfd_settime(alarm_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
  alarm_at_ = when;
}

bool Reactor::deliver(int timeout_ms) {
  on_this_thread_ = this;
  const int count = epoll_wait(epoll_.get(), events_.data(), static_cast<int>(events_.size()), timeout_ms);
  for (const epoll_event& event : std::span(events_).first(std::max(count, 0))) {
    if (event.data.ptr == &alarm_) {
      alarm_at_ = kNever;
    } else if (event.data.ptr != &doorbell_) {
      static_cast<Subscriber*>(event.data.ptr)->on_events(event.events);
    }
  }
  if (has_leavers_.load(std::memory_order_relaxed)) {
    const std::lock_guard lock(leavers_lock_);
    leavers_.clear();
    has_leavers_.store(false, std::memory_order_relaxed);
  }
  return count > 0;
}

}  // namespace eleventh::detail
