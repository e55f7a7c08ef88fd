#include "db/channel.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "eleventh/threads/this_thread.h"

namespace eleventh::detail {
namespace {

// A subscriber that is further behind gets a gap, so it holds up neither the others nor much memory.
constexpr size_t kMostBytesKept = 4UL << 20;

size_t memory_of(const Notification& notification) {
  constexpr size_t kOverhead = 100;
  return kOverhead + notification.payload.size();
}

}  // namespace

uint64_t Channel::join() {
  const std::lock_guard lock(mutex_);
  ++subscribers_;
  return end();
}

bool Channel::leave(uint64_t position) {
  const std::lock_guard lock(mutex_);
  pass_over(position, end());
  return --subscribers_ == 0;
}

bool Channel::await_listening(Deadline deadline) {
  std::unique_lock lock(mutex_);
  while (!has_listened_ && !error_) {
    if (!waiters_.wait(lock, "the database to listen", deadline)) return false;
  }
  if (error_) std::rethrow_exception(error_);
  return true;
}

std::optional<Notification> Channel::read(uint64_t& position, Deadline deadline) {
  this_thread::check_cancelled();
  std::unique_lock lock(mutex_);
  while (position == end()) {
    if (error_) std::rethrow_exception(error_);
    if (!waiters_.wait(lock, "a notification", deadline)) return std::nullopt;
  }
  if (position < first_) {
    pass_over(std::exchange(position, end()), end());
    return Notification{.gap = true};
  }
  const auto notification = entries_[position - first_].notification;
  pass_over(position, position + 1);
  ++position;
  lock.unlock();
  return *notification;
}

void Channel::note_listening() {
  std::unique_lock lock(mutex_);
  const bool again = std::exchange(has_listened_, true);
  if (!again) return waiters_.wake_all();
  lock.unlock();
  publish({.gap = true});
}

bool Channel::has_listened() const {
  const std::lock_guard lock(mutex_);
  return has_listened_;
}

void Channel::publish(Notification notification) {
  auto shared = std::make_shared<const Notification>(std::move(notification));
  const std::lock_guard lock(mutex_);
  if (subscribers_ == 0) return;
  bytes_ += memory_of(*shared);
  entries_.push_back({std::move(shared), subscribers_});
  while (bytes_ > kMostBytesKept) drop_first();
  waiters_.wake_all();
}

void Channel::fail(std::exception_ptr error) {
  const std::lock_guard lock(mutex_);
  error_ = std::move(error);
  waiters_.wake_all();
}

void Channel::pass_over(uint64_t from, uint64_t to) {
  for (uint64_t at = std::max(from, first_); at < to; ++at) --entries_[at - first_].readers_left;
  while (!entries_.empty() && entries_.front().readers_left == 0) drop_first();
}

void Channel::drop_first() {
  bytes_ -= memory_of(*entries_.front().notification);
  entries_.pop_front();
  ++first_;
}

}  // namespace eleventh::detail
