#include "threads/carrier.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "threads/carrier_group.h"
#include "threads/stack_overflow.h"

namespace eleventh::detail {

namespace asio = boost::asio;

struct Carrier::Reactor {
  using Executor = asio::io_context::executor_type;

  asio::io_context io{1};
  asio::executor_work_guard<Executor> keep_running{io.get_executor()};
  asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor> alarm{io};
};

Carrier::Carrier(StackPool& stacks)
    : stacks_(stacks), reactor_(std::make_unique<Reactor>()), thread_([this] { main(); }) {}

Carrier::~Carrier() {
  post([this] { stopping_ = true; });
  thread_.join();
  for (void* memory : spare_fibers_) operator delete(memory);
}

void Carrier::main() {
  pthread_setname_np(pthread_self(), "11th-carrier");
  const SignalStack signal_stack;
  current_ = this;
  exception_record_ = abi::__cxa_get_globals();
  while (!stopping_) {
    if (!run_ready()) {
      poll();
    } else if (!spin_for_inbox() && !stopping_) {
      sleep();
    }
  }
}

asio::io_context& Carrier::io() { return reactor_->io; }

void Carrier::post(std::function<void()> work) { asio::post(reactor_->io, std::move(work)); }

void Carrier::schedule_from_outside(Fiber& fiber) {
  if (current_ != nullptr) current_->woke_another_carrier_ = true;
  // All under the lock, which keeps the carrier alive: it cannot run the fiber, and so end, before we let go.
  const std::lock_guard lock(inbox_lock_);
  inbox_.push(fiber);
  has_inbox_.store(true, std::memory_order_relaxed);
  if (std::exchange(asleep_, false)) post([] {});
}

void Carrier::take_inbox() {
  const std::lock_guard lock(inbox_lock_);
  ready_.take_all(inbox_);
  has_inbox_.store(false, std::memory_order_relaxed);
}

void Carrier::poll() {
  turns_since_poll_ = 0;
  reactor_->io.poll();
}

void Carrier::sleep() {
  std::unique_lock lock(inbox_lock_);
  if (!inbox_.empty() || !ready_.empty()) return;
  asleep_ = true;
  lock.unlock();
  turns_since_poll_ = 0;
  reactor_->io.run_one();
  lock.lock();
  asleep_ = false;
}

// A thread that has just woken one on another carrier is often woken in return, and sleeping in between would
// cost far more than the wait. Each spin in vain doubles the number that are left out.
bool Carrier::spin_for_inbox() {
  constexpr Duration kLongestSpin = std::chrono::microseconds(60);
  constexpr uint32_t kHighestPenalty = 1024;
  if (!std::exchange(woke_another_carrier_, false)) return false;
  if (spins_to_skip_ > 0) {
    --spins_to_skip_;
    return false;
  }
  const Deadline start = Clock::now();
  if (start - last_spin_poll_ > kLongestSpin) {
    last_spin_poll_ = start;
    poll();
  }
  if (!ready_.empty()) return true;
  while (!has_inbox_.load(std::memory_order_relaxed)) {
    relax_cpu();
    if (Clock::now() - start > kLongestSpin) {
      spins_to_skip_ = spin_penalty_ = std::min(2 * spin_penalty_ + 1, kHighestPenalty);
      return false;
    }
  }
  spin_penalty_ /= 2;
  return true;
}

// False if it stopped to give I/O and timers their turn.
bool Carrier::run_ready() {
  constexpr uint32_t kTurnsPerPoll = 256;
  if (has_inbox_.load(std::memory_order_relaxed)) take_inbox();
  while (!ready_.empty()) {
    if (++turns_since_poll_ > kTurnsPerPoll) return false;
    Fiber& fiber = ready_.pop();
    if (fiber.stack == nullptr) begin(fiber);
    const uint64_t turn = turn_.load(std::memory_order_relaxed);
    turn_.store(turn + 1, std::memory_order_relaxed);
    const bool ended = fiber.resume(exception_record_);
    turn_.store(turn + 2, std::memory_order_relaxed);
    if (ended) end(fiber);
  }
  return true;
}

void Carrier::begin(Fiber& fiber) {
  if (cached_stacks_.empty()) cached_stacks_.push_back(stacks_.take());
  fiber.adopt_stack(cached_stacks_.back(), stacks_.stack_size());
  cached_stacks_.pop_back();
  started_.push_back(fiber);
}

void Carrier::end(Fiber& fiber) {
  timers_.remove(fiber);
  started_.erase(started_.iterator_to(fiber));
  char* stack = fiber.stack;
  fiber.finish();
  if (cached_stacks_.size() < kCachedStacks) {
    cached_stacks_.push_back(stack);
  } else {
    stacks_.give(stack);
  }
  stacks_.unreserve();
}

void Carrier::set_alarm(Deadline deadline) {
  alarm_ = deadline;
  reactor_->alarm.expires_at(deadline);
  reactor_->alarm.async_wait([this](const boost::system::error_code& superseded) {
    if (superseded) return;
    timers_.wake_due(Clock::now());
    alarm_ = kNever;
    if (timers_.earliest() != kNever) set_alarm(timers_.earliest());
  });
}

std::vector<ThreadInfo> Carrier::describe_threads(bool with_stacks) {
  take_inbox();
  std::vector<ThreadInfo> threads;
  const auto describe = [&](Fiber& fiber) {
    const bool waits = fiber.waits_for != nullptr;
    threads.push_back({fiber.id(), fiber.name, std::string(fiber.activity), waits ? fiber.waits_for : "",
                       waits ? CarrierGroup::coarse_now() - fiber.waiting_since : Duration::zero(),
                       fiber.connections_held.load(std::memory_order_relaxed)});
    if (with_stacks && fiber.stack != nullptr) threads.back().stack = fiber.capture_stack(exception_record_);
  };
  for (Fiber& fiber : started_) describe(fiber);
  for (Fiber* fiber = ready_.first(); fiber != nullptr; fiber = fiber->next_ready) {
    if (fiber->stack == nullptr) describe(*fiber);
  }
  return threads;
}

}  // namespace eleventh::detail
