#include "eleventh/lifecycle/shutdown.h"

#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"
#include "threads/thread.h"

namespace eleventh {

Shutdown::Id Shutdown::add(std::string name, Task stop, std::optional<Duration> drain_limit) {
  const std::lock_guard lock(state_);
  parts_.push_back({++last_id_, std::move(name), std::move(stop), drain_limit});
  return last_id_;
}

void Shutdown::remove(Id id) {
  const CancelShield shield;
  Task removed;  // Its captures may use this Shutdown, so they are destroyed outside the lock.
  std::unique_lock lock(state_);
  while (stopping_ == id && stopper_ != &detail::Thread::current()) removers_.wait(lock, "a part to stop");
  std::erase_if(parts_, [&](Part& part) {
    if (part.id == id) removed = std::move(part.stop);
    return part.id == id;
  });
}

std::vector<std::string> Shutdown::run(Id mark) {
  const CancelShield shield;
  const std::lock_guard one_at_a_time(running_);
  std::vector<std::string> failed;
  std::unique_lock lock(state_);
  while (!parts_.empty() && parts_.back().id > mark) {
    Part part = std::move(parts_.back());
    parts_.pop_back();
    const Id outer = std::exchange(stopping_, part.id);
    std::string outer_name = std::exchange(stopping_name_, part.name);
    stopper_ = &detail::Thread::current();
    lock.unlock();
    if (!run_logged("stopping '" + part.name + "'", part.stop)) failed.push_back(part.name);
    part.stop.reset();
    lock.lock();
    stopping_ = outer;
    stopping_name_ = std::move(outer_name);
    removers_.wake_all();
  }
  return failed;
}

Duration Shutdown::drain_limit() const {
  constexpr Duration kIfNoneIsStated = std::chrono::seconds(15);
  const std::lock_guard lock(state_);
  std::optional<Duration> longest;
  for (const Part& part : parts_) longest = std::max(longest, part.drain_limit);
  return longest.value_or(kIfNoneIsStated);
}

std::string Shutdown::part_being_stopped() const {
  const std::lock_guard lock(state_);
  return stopping_name_;
}

Shutdown::Id Shutdown::mark() const {
  const std::lock_guard lock(state_);
  return last_id_;
}

}  // namespace eleventh
