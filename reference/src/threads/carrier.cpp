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
  reactor_->io.stop();
  thread_.join();
}

void Carrier::main() {
  pthread_setname_np(pthread_self(), "11th-carrier");
  const SignalStack signal_stack;
  current_ = this;
  exception_record_ = abi::__cxa_get_globals();
  reactor_->io.run();
}

asio::io_context& Carrier::io() { return reactor_->io; }

void Carrier::post(std::function<void()> work) {
  asio::post(reactor_->io, [this, work = std::move(work)] {
    work();
    run_ready();
  });
}

void Carrier::schedule_from_outside(Fiber& fiber) {
  // Posting under the lock keeps the carrier alive: it cannot run the fiber, and so end, before we let go.
  const std::lock_guard lock(inbox_mutex_);
  inbox_.push_back(&fiber);
  if (inbox_.size() > 1) return;
  post([this] {
    const std::lock_guard inbox_lock(inbox_mutex_);
    for (Fiber* arrived : inbox_) enqueue(*arrived);
    inbox_.clear();
  });
}

void Carrier::run_ready() {
  // After this many turns, I/O and timers get theirs.
  constexpr int kTurnsPerPoll = 256;
  if (continuation_posted_) return;
  for (int turns = 0; ready_ != nullptr; ++turns) {
    if (turns == kTurnsPerPoll) {
      continuation_posted_ = true;
      post([this] { continuation_posted_ = false; });
      return;
    }
    Fiber& fiber = *ready_;
    ready_ = fiber.next_ready;
    if (ready_ == nullptr) ready_end_ = &ready_;
    if (fiber.stack == nullptr) begin(fiber);
    const uint64_t turn = turn_.load(std::memory_order_relaxed);
    turn_.store(turn + 1, std::memory_order_relaxed);
    const bool ended = fiber.resume(exception_record_);
    turn_.store(turn + 2, std::memory_order_relaxed);
    if (ended) end(fiber);
  }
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
    run_ready();
  });
}

std::vector<ThreadInfo> Carrier::describe_threads(bool with_stacks) {
  std::vector<ThreadInfo> threads;
  const auto describe = [&](Fiber& fiber) {
    const bool waits = fiber.waits_for != nullptr;
    threads.push_back({fiber.id(), fiber.name, std::string(fiber.activity), waits ? fiber.waits_for : "",
                       waits ? CarrierGroup::coarse_now() - fiber.waiting_since : Duration::zero(),
                       fiber.connections_held.load(std::memory_order_relaxed)});
    if (with_stacks && fiber.stack != nullptr) threads.back().stack = fiber.capture_stack(exception_record_);
  };
  for (Fiber& fiber : started_) describe(fiber);
  for (Fiber* fiber = ready_; fiber != nullptr; fiber = fiber->next_ready) {
    if (fiber->stack == nullptr) describe(*fiber);
  }
  return threads;
}

}  // namespace eleventh::detail
