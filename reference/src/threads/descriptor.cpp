#include "threads/descriptor.h"

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>

#include "eleventh/threads/this_thread.h"
#include "threads/carrier_group.h"

namespace eleventh::detail {

namespace asio = boost::asio;
using AsioDescriptor = asio::posix::basic_stream_descriptor<asio::io_context::executor_type>;

struct Descriptor::State {
  struct Slot {
    Thread* waiter = nullptr;
    std::atomic<bool> pending = false;
  };

  explicit State(Carrier& home) : carrier(home), handle(home.io()) {}
  Slot& slot(Ready kind) { return slots[static_cast<size_t>(kind)]; }

  void fire(Ready kind) {
    const std::lock_guard lock(mutex);
    slot(kind).pending.store(false, std::memory_order_release);
    if (slot(kind).waiter != nullptr) slot(kind).waiter->unpark();
  }

  Carrier& carrier;
  SpinLock mutex;
  AsioDescriptor handle;
  std::array<Slot, 3> slots;
};

Descriptor::Descriptor(int fd)
    : fd_(fd), state_(std::make_shared<State>(CarrierGroup::running().nearest_carrier())) {
  boost::system::error_code error;
  if (state_->handle.assign(fd, error); error) {
    close(fd);
    throw std::system_error(error.value(), std::generic_category(), "cannot watch a socket");
  }
}

Descriptor::~Descriptor() {
  boost::system::error_code ignored;
  state_->handle.close(ignored);  // NOLINT(bugprone-unused-return-value): the same code again
}

bool Descriptor::is_near() const {
  return Fiber::current() == nullptr || &Fiber::current()->carrier() == &state_->carrier;
}

bool Descriptor::wait(Ready kind, const char* reason, Deadline deadline) {
  this_thread::check_cancelled();
  const Watch watch(*this, kind);
  while (true) {
    Thread::current().park(reason, deadline);
    if (watch.fired()) return true;
    this_thread::check_cancelled();
    if (Clock::now() >= deadline) return false;
  }
}

Descriptor::Watch::Watch(Descriptor& descriptor, Ready kind) : descriptor_(descriptor), kind_(kind) {
  State& state = *descriptor.state_;
  const std::lock_guard lock(state.mutex);
  State::Slot& slot = state.slot(kind);
  slot.waiter = &Thread::current();
  if (slot.pending.load(std::memory_order_relaxed)) return;
  slot.pending.store(true, std::memory_order_relaxed);
  state.handle.async_wait(
      kind == Ready::read    ? AsioDescriptor::wait_read
      : kind == Ready::write ? AsioDescriptor::wait_write
                             : AsioDescriptor::wait_error,
      [shared = descriptor.state_, kind](const boost::system::error_code&) { shared->fire(kind); });
}

Descriptor::Watch::~Watch() {
  const std::lock_guard lock(descriptor_.state_->mutex);
  descriptor_.state_->slot(kind_).waiter = nullptr;
}

bool Descriptor::Watch::fired() const {
  return !descriptor_.state_->slot(kind_).pending.load(std::memory_order_acquire);
}

}  // namespace eleventh::detail
