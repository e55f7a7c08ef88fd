#include "eleventh/lifecycle/shutdown.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "eleventh/threads/event.h"
#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"
#include "threads/signals.h"
#include "threads/thread.h"

namespace eleventh {
namespace {

struct SignalledStop {
  std::atomic<bool> begun = false;
  std::atomic<bool> awaited = false;
  int status = 0;
  Event done;
};
constinit SignalledStop signalled;

template <int kSignal>
void stop_everything() {
  if (!signalled.begun.exchange(true)) {
    log(LogLevel::info, "stopping");
    signalled.status = Shutdown::global().run().empty() ? 0 : 1;
    const bool awaited = signalled.awaited;
    signalled.done.set();
    if (awaited) return;
  }
  std::signal(kSignal, SIG_DFL);
  raise(kSignal);
  _exit(128 + kSignal);  // A container's first process is immune to default actions.
}

}  // namespace

Shutdown& Shutdown::global() {
  // Never destroyed: static parts remove themselves while the process exits.
  static Shutdown& instance = []() -> Shutdown& {
    detail::handle_signal(SIGTERM, stop_everything<SIGTERM>);
    detail::handle_signal(SIGINT, stop_everything<SIGINT>);
    return *new Shutdown;
  }();
  return instance;
}

int Shutdown::wait_for_signal(Task announce) {
  signalled.awaited = true;
  global();
  announce();
  signalled.done.wait();
  return signalled.status;
}

Shutdown::Id Shutdown::add(std::string name, Task stop) {
  const std::lock_guard lock(state_);
  parts_.push_back({++last_id_, std::move(name), std::move(stop)});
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
    stopper_ = &detail::Thread::current();
    lock.unlock();
    if (!run_logged("stopping '" + part.name + "'", part.stop)) failed.push_back(part.name);
    part.stop.reset();
    lock.lock();
    stopping_ = outer;
    removers_.wake_all();
  }
  return failed;
}

Shutdown::Id Shutdown::mark() const {
  const std::lock_guard lock(state_);
  return last_id_;
}

}  // namespace eleventh
