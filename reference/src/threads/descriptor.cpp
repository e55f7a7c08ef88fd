#include "threads/descriptor.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "eleventh/threads/this_thread.h"
#include "threads/carrier_group.h"

namespace eleventh::detail {
namespace {

constexpr uint32_t kFailed = EPOLLERR | EPOLLHUP;
// A read stops short of these, and no further edge announces them.
constexpr uint32_t kHidden = EPOLLRDHUP | EPOLLPRI | kFailed;

}  // namespace

struct Descriptor::State final : Reactor::Subscriber {
  struct Slot {
    Thread* waiter = nullptr;
    // While this is set and there is a reactor, readiness is sure to bring an event.
    std::atomic<bool> armed = false;

    void fire() {
      armed = false;
      if (waiter != nullptr) waiter->unpark();
    }
  };

  Slot& slot(Ready kind) { return slots[static_cast<size_t>(kind)]; }

  void on_events(uint32_t events) override {
    const std::lock_guard lock(mutex);
    if ((events & kHidden) != 0) short_read_drains = false;
    if ((events & (EPOLLIN | kFailed)) != 0) slot(Ready::read).fire();
    if ((events & (EPOLLOUT | kFailed)) != 0) slot(Ready::write).fire();
    if ((events & kFailed) != 0) slot(Ready::error).fire();
  }

  // A socket can nearly always be written to, which is news only for a writer that had to wait.
  uint32_t wanted_events() { return EPOLLIN | kHidden | (slot(Ready::write).armed ? EPOLLOUT : 0U); }

  // A static object's sockets outlive the runtime.
  void forget_ended_reactor() {
    if (const uint32_t now = CarrierGroup::era(); std::exchange(era, now) != now) reactor = nullptr;
  }

  Reactor& best_reactor() {
    const bool in_use = std::ranges::any_of(slots, [](const Slot& slot) { return slot.waiter != nullptr; });
    return in_use && reactor != nullptr ? *reactor : CarrierGroup::running().nearest_reactor();
  }

  SpinLock mutex;
  std::atomic<bool> short_read_drains = true;
  uint32_t era = 0;
  Reactor* reactor = nullptr;  // None until the first wait.
  std::array<Slot, 3> slots;
};

Descriptor::Descriptor(int fd) : fd_(fd), state_(std::make_shared<State>()) {}

Descriptor::~Descriptor() {
  state_->forget_ended_reactor();
  if (state_->reactor != nullptr) state_->reactor->unsubscribe(fd_, state_);
  close(fd_);
}

// Armed before the read, so that an event for what arrives after it is not overwritten.
ssize_t Descriptor::receive(std::span<char> buffer) {
  std::atomic<bool>& armed = state_->slot(Ready::read).armed;
  armed = true;
  const ssize_t size = recv(fd_, buffer.data(), buffer.size(), 0);
  if (size == 0 || size == std::ssize(buffer) || !state_->short_read_drains) armed = false;
  return size;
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
  const bool was_armed = slot.armed.load(std::memory_order_relaxed);
  slot.armed.store(true, std::memory_order_relaxed);
  state.forget_ended_reactor();
  if (Reactor& best = state.best_reactor(); &best != state.reactor) {
    if (Reactor* previous = std::exchange(state.reactor, nullptr))
      previous->unsubscribe(descriptor.fd_, descriptor.state_);
    best.subscribe(descriptor.fd_, state.wanted_events(), state);
    state.reactor = &best;
  } else if (!was_armed) {
    best.resubscribe(descriptor.fd_, state.wanted_events(), state);
  }
  slot.waiter = &Thread::current();
}

Descriptor::Watch::~Watch() {
  const std::lock_guard lock(descriptor_.state_->mutex);
  descriptor_.state_->slot(kind_).waiter = nullptr;
}

bool Descriptor::Watch::fired() const {
  return !descriptor_.state_->slot(kind_).armed.load(std::memory_order_acquire);
}

}  // namespace eleventh::detail
