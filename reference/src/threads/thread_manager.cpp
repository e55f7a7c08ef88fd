#include "eleventh/threads/thread_manager.h"

#include <cstdint>

#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"
#include "eleventh/threads/virtual_thread.h"

namespace eleventh {

VirtualThreadManager::VirtualThreadManager(size_t limit, std::string name)
    : limit_(limit == 0 ? SIZE_MAX : limit), name_(std::move(name)), permits_(limit_) {}

VirtualThreadManager::~VirtualThreadManager() {
  const CancelShield shield;
  wait_idle();
}

void VirtualThreadManager::submit(Task task) {
  {
    const std::lock_guard lock(state_);
    ++unfinished_;
  }
  try {
    spawn(name_, [this, task = std::move(task)]() mutable {
      run_logged("a managed task", [&] {
        const Permit permit(permits_);
        task();
      });
      task.reset();
      finish_one();
    });
  } catch (...) {
    finish_one();
    throw;
  }
}

void VirtualThreadManager::finish_one() {
  const std::lock_guard lock(state_);
  if (--unfinished_ == 0) idle_waiters_.wake_all();
}

bool VirtualThreadManager::wait_idle(Duration timeout) {
  std::unique_lock lock(state_);
  return unfinished_ == 0 || idle_waiters_.wait(lock, "managed tasks", deadline_after(timeout));
}

}  // namespace eleventh
