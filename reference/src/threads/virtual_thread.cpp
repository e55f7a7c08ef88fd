#include "eleventh/threads/virtual_thread.h"

#include "eleventh/threads/this_thread.h"
#include "threads/fiber.h"

namespace eleventh {

using detail::Fiber;

VirtualThread::VirtualThread(std::string_view name, Task task)
    : fiber_(Fiber::start(name, std::move(task), true)) {}

VirtualThread& VirtualThread::operator=(VirtualThread&& other) noexcept {
  VirtualThread previous(std::move(other));
  std::swap(fiber_, previous.fiber_);
  return *this;
}

VirtualThread::~VirtualThread() {
  if (fiber_ == nullptr) return;
  if (std::uncaught_exceptions() > 0) cancel();
  try {
    fiber_->joinable().ended.wait();
  } catch (const Cancelled&) {
    cancel();
    const CancelShield shield;
    fiber_->joinable().ended.wait();
  }
  fiber_->release();
}

bool VirtualThread::join_for(Duration timeout) {
  if (fiber_ == nullptr) return true;
  if (fiber_ == Fiber::current()) throw std::logic_error("a thread cannot join itself");
  Fiber::Joinable& state = fiber_->joinable();
  if (!state.ended.wait_until(timeout == kForever ? kNever : deadline_after(timeout))) return false;
  if (state.failure) std::rethrow_exception(std::exchange(state.failure, nullptr));
  return true;
}

void VirtualThread::cancel() {
  if (fiber_ != nullptr) fiber_->cancel();
}

bool VirtualThread::finished() const { return fiber_ == nullptr || fiber_->joinable().ended.is_set(); }

void spawn(std::string_view name, Task task) { Fiber::start(name, std::move(task), false); }

}  // namespace eleventh
