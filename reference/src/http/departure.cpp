#include "http/departure.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <mutex>

#include "eleventh/http/exchange.h"

namespace eleventh::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kStartOfAnyResponse = "HTTP/1.1 ";
// With this much unread, the client may be unable to send more.
constexpr int kBackedUpInput = 16 << 10;
// Each later probe waits 1.7 times as long, so that the few bytes last for a quarter of a minute.
constexpr Duration kFirstProbe = 400ms;

}  // namespace

void Departure::begin_request(Deadline started_at) {
  started_at_ = started_at;
  probed_at_age_ = {};
  end_of_input_probed_ = false;
  droppable_.store(true, std::memory_order_relaxed);
  unanswered_.store(true, std::memory_order_release);
}

size_t Departure::before_write() noexcept {
  if (!unanswered_.load(std::memory_order_acquire)) return 0;
  const std::lock_guard lock(mutex_);
  unanswered_.store(false, std::memory_order_relaxed);
  first_served_.store(kNever, std::memory_order_relaxed);
  return std::exchange(sent_ahead_, 0);
}

void Departure::note_served(Deadline now) noexcept {
  if (droppable_.exchange(false, std::memory_order_relaxed) && unanswered_.load(std::memory_order_relaxed))
    first_served_.store(now, std::memory_order_relaxed);
}

void Departure::throw_if_gone() {
  if (droppable_.load(std::memory_order_relaxed) && has_left()) throw ClientGone();
}

bool Departure::has_left() noexcept {
  const std::lock_guard lock(mutex_);
  if (!unanswered_) return false;
  pollfd state{socket_, POLLRDHUP, 0};
  poll(&state, 1, 0);
  if (probe_is_due(state.revents != 0)) {
    if (send(socket_, &kStartOfAnyResponse[sent_ahead_], 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1) ++sent_ahead_;
    poll(&state, 1, 0);
  }
  return (state.revents & (POLLERR | POLLHUP)) != 0;
}

bool Departure::probe_is_due(bool input_has_ended) {
  if (input_has_ended) return !std::exchange(end_of_input_probed_, true);
  const Duration age = Clock::now() - started_at_;
  const bool only_one_byte_is_left = sent_ahead_ + 1U == kStartOfAnyResponse.size();
  if (only_one_byte_is_left || age < std::max(kFirstProbe, probed_at_age_ * 17 / 10)) return false;
  int unread = 0;
  if (ioctl(socket_, FIONREAD, &unread) != 0 || unread < kBackedUpInput) return false;
  probed_at_age_ = age;
  return true;
}

}  // namespace eleventh::detail
