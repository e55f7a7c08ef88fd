#include "http/departure.h"

#include <poll.h>
#include <sys/socket.h>

#include <mutex>

#include "eleventh/http/exchange.h"

namespace eleventh::detail {

size_t Departure::before_write() noexcept {
  finish_regardless();
  return std::exchange(sent_ahead_, false) ? 1 : 0;
}

void Departure::finish_regardless() noexcept {
  if (!droppable_.load(std::memory_order_acquire)) return;
  const std::lock_guard lock(mutex_);
  droppable_.store(false, std::memory_order_release);
}

void Departure::throw_if_gone() {
  if (has_left()) throw ClientGone();
}

bool Departure::has_left() {
  const std::lock_guard lock(mutex_);
  if (!droppable_) return false;
  pollfd state{socket_, POLLRDHUP, 0};
  if (poll(&state, 1, 0) <= 0) return false;
  if (!sent_ahead_) {
    sent_ahead_ = send(socket_, "HTTP", 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
    poll(&state, 1, 0);
  }
  return (state.revents & (POLLERR | POLLHUP)) != 0;
}

}  // namespace eleventh::detail
