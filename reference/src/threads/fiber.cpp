#include "threads/fiber.h"

#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"
#include "threads/carrier_group.h"
#include "threads/stack_trace.h"

namespace eleventh::detail {
namespace {

void log_failure(const Thread& thread, const std::exception_ptr& failure) {
  log(LogLevel::error, "virtual thread '" + thread.name + "' failed: " + describe(failure));
}

}  // namespace

void* Fiber::operator new(size_t /*size*/) { return Carrier::allocate_fiber(); }
void Fiber::operator delete(void* memory) { Carrier::free_fiber(memory); }

Fiber* Fiber::start(std::string_view name, Task&& task, bool joinable) {
  CarrierGroup& group = CarrierGroup::running();
  group.stacks().reserve();
  auto* fiber = new Fiber(std::move(task));
  if (!name.empty()) fiber->name = name;
  if (joinable) fiber->joinable_ = std::make_unique<Joinable>();
  fiber->deal_to(group.next_carrier());
  return fiber;
}

void Fiber::deal_to(Carrier& carrier) {
  carrier_ = &carrier;
  carrier.admit(*this);
}

void Fiber::enter(StackSwitch::Transfer from) {
  auto* self = static_cast<Fiber*>(from.data);
  self->switch_.entered(from);
  self->run();
  self->ended_ = true;
  self->switch_.leave(true);
}

void Fiber::run() noexcept {
  try {
    task_();
  } catch (const Cancelled&) {
    // An orderly end.
  } catch (...) {
    if (joinable_) {
      joinable_->failure = std::current_exception();
    } else {
      log_failure(*this, std::current_exception());
    }
  }
  // The destructors of captures and thread-locals may park, so they run here and not on the carrier.
  ++shields;
  task_.reset();
  renew();
}

void Fiber::finish() {
  switch_.retire();
  if (!joinable_) {
    delete this;
    return;
  }
  joinable_->ended.set();
  release();
}

void Fiber::release() {
  if (joinable_->owners.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  if (joinable_->failure) log_failure(*this, joinable_->failure);
  delete this;
}

void Fiber::suspend(const char* reason, Deadline deadline) {
  if (State expected = State::running; !state_.compare_exchange_strong(expected, State::parked)) {
    state_.exchange(State::running);  // Takes the permit.
    return;
  }
  waits_for = reason;
  waiting_since = CarrierGroup::coarse_now();
  if (deadline != kNever) carrier_->set_timer(*this, deadline);
  switch_out();
  wake_at = kNever;
  waits_for = nullptr;
}

void Fiber::unpark() {
  State seen = state_.load(std::memory_order_relaxed);
  while (!state_.compare_exchange_weak(seen, seen == State::parked ? State::running : State::has_permit)) {
  }
  if (seen == State::parked) carrier_->schedule(*this);
}

bool Fiber::is_held_up() const { return carrier_->stalled(); }

void Fiber::yield() {
  if (park_hook != nullptr) park_hook->before_park();
  carrier_->schedule(*this);
  switch_out();
}

inline void Fiber::switch_out() {
  calls_since_park = 0;
  switch_.leave(false);
  while (wanted_stack_ != nullptr) [[unlikely]] {
    record_stack(*std::exchange(wanted_stack_, nullptr));
    switch_.leave(false);
  }
}

std::vector<void*> Fiber::capture_stack(void* exception_record) {
  std::vector<void*> addresses;
  wanted_stack_ = &addresses;
  resume(exception_record);
  return addresses;
}

void release_unused_stack() {
  const Fiber* self = Fiber::current();
  if (self == nullptr) return;
  constexpr size_t kRoomForTheCall = 256;
  release_stack_pages(self->stack, static_cast<char*>(__builtin_frame_address(0)) - kRoomForTheCall);
}

}  // namespace eleventh::detail
