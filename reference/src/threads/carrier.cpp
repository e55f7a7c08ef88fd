#include "threads/carrier.h"

#include <sched.h>

#include "threads/carrier_group.h"
#include "threads/stack_overflow.h"

namespace eleventh::detail {
namespace {

constexpr Duration kLongestSpin = std::chrono::microseconds(60);
constexpr Duration kLongestPoll = std::chrono::microseconds(50);
constexpr uint32_t kTurnsPerPoll = 256;
// What ordinary calls need is not worth faulting in again.
constexpr size_t kStackKeptWarm = 32UL << 10;

}  // namespace

Carrier::Carrier(StackPool& stacks, const char* thread_name)
    : stacks_(stacks), thread_([this, thread_name] { main(thread_name); }) {}

Carrier::~Carrier() {
  post([this] { stopping_ = true; });
  thread_.join();
  while (ringing_ > 0) std::this_thread::yield();
  for (void* memory : spare_fibers_) operator delete(memory);
}

void Carrier::main(const char* thread_name) {
  pthread_setname_np(pthread_self(), thread_name);
  const SignalStack signal_stack;
  current_ = this;
  exception_record_ = abi::__cxa_get_globals();
  while (!stopping_) {
    if (!run_ready()) {
      reactor_.poll();
    } else if (!spin_for_inbox() && !poll_briefly()) {
      sleep();
    }
    rounds_.store(rounds_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    timers_.wake_due(Clock::now());
    if (has_inbox_.load(std::memory_order_relaxed)) take_inbox();
  }
}

void Carrier::post(std::function<void()> work) {
  std::unique_lock lock(inbox_lock_);
  posted_.push_back(std::move(work));
  announce_inbox(std::move(lock));
}

void Carrier::hand_in(ReadyQueue& queue, Fiber& fiber) {
  if (current_ != nullptr) current_->woke_another_carrier_ = true;
  std::unique_lock lock(inbox_lock_);
  queue.push(fiber);
  announce_inbox(std::move(lock));
}

// It is woken without the lock, as it may pre-empt us, and needs that first.
void Carrier::announce_inbox(std::unique_lock<SpinLock> lock) {
  has_inbox_.store(true, std::memory_order_relaxed);
  if (!std::exchange(asleep_, false)) return;
  ++ringing_;
  lock.unlock();
  reactor_.interrupt();
  --ringing_;
}

void Carrier::take_inbox() {
  std::unique_lock lock(inbox_lock_);
  ready_.take_all(inbox_);
  const auto posted = std::exchange(posted_, {});
  const bool has_newcomers = !newcomers_.empty();
  has_inbox_.store(has_newcomers, std::memory_order_relaxed);
  lock.unlock();
  for (const auto& work : posted) work();
  if (has_newcomers) run_newcomers();
}

void Carrier::run_newcomers() {
  std::unique_lock lock(inbox_lock_);
  for (uint32_t turns = 0; turns < kTurnsPerPoll && !newcomers_.empty(); ++turns) {
    Fiber& fiber = newcomers_.pop();
    lock.unlock();
    run(fiber);
    lock.lock();
  }
  has_inbox_.store(!newcomers_.empty() || !inbox_.empty() || !posted_.empty(), std::memory_order_relaxed);
}

std::vector<Fiber*> Carrier::give_up_newcomers() {
  std::vector<Fiber*> fibers;
  const std::lock_guard lock(inbox_lock_);
  while (!newcomers_.empty()) fibers.push_back(&newcomers_.pop());
  return fibers;
}

void Carrier::check_for_stall() {
  const uint64_t rounds = rounds_.load(std::memory_order_relaxed);
  const bool same_round = std::exchange(rounds_at_last_check_, rounds) == rounds;
  const std::lock_guard lock(inbox_lock_);
  stalled_.store(same_round && !asleep_, std::memory_order_relaxed);
}

void Carrier::sleep() {
  std::unique_lock lock(inbox_lock_);
  if (has_inbox_.load(std::memory_order_relaxed)) {
    lock.unlock();
    poll_if_due(Clock::now());
    return;
  }
  asleep_ = true;
  lock.unlock();
  const Deadline fell_asleep = Clock::now();
  reactor_.sleep(timers_.earliest());
  last_idle_was_brief_ = Clock::now() - fell_asleep < kLongestPoll;
  lock.lock();
  asleep_ = false;
}

// Sockets must get their turn though a stream of work from outside keeps the carrier from ever sleeping.
bool Carrier::poll_if_due(Deadline now) {
  if (now - last_poll_ <= kLongestSpin) return false;
  last_poll_ = now;
  return reactor_.poll();
}

// A thread that has just woken one on another carrier is often woken in return, and sleeping in between would
// cost far more than the wait. Each spin in vain doubles the number that are left out.
bool Carrier::spin_for_inbox() {
  constexpr uint32_t kHighestPenalty = 1024;
  if (!std::exchange(woke_another_carrier_, false)) return false;
  if (spins_to_skip_ > 0) {
    --spins_to_skip_;
    return false;
  }
  const Deadline start = Clock::now();
  if (poll_if_due(start)) return true;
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

// Waking a carrier costs the waker, such as a database on the same machine, some microseconds. So while
// events come closely, it stays awake for the next, but gives way to whatever else wants its core.
bool Carrier::poll_briefly() {
  if (!last_idle_was_brief_) return false;
  const Deadline give_up = Clock::now() + kLongestPoll;
  while (!reactor_.poll() && !has_inbox_.load(std::memory_order_relaxed)) {
    if (Clock::now() >= give_up) return false;
    sched_yield();
  }
  return true;
}

// False if it stopped to give I/O and timers their turn.
bool Carrier::run_ready() {
  for (uint32_t turns = 0; !ready_.empty(); ++turns) {
    if (turns == kTurnsPerPoll) return false;
    Fiber& fiber = ready_.pop();
    run(fiber);
  }
  return true;
}

[[gnu::always_inline]] inline void Carrier::run(Fiber& fiber) {
  if (!fiber.ran_since_trim) {
    if (fiber.stack == nullptr) {
      begin(fiber);
    } else {
      trimmed_.erase(trimmed_.iterator_to(fiber));
    }
    ran_since_trim_.push_back(fiber);
    fiber.ran_since_trim = true;
  }
  const uint64_t turn = turn_.load(std::memory_order_relaxed);
  turn_.store(turn + 1, std::memory_order_relaxed);
  const bool ended = fiber.resume(exception_record_);
  turn_.store(turn + 2, std::memory_order_relaxed);
  if (ended) end(fiber);
}

void Carrier::trim_stacks_soon() {
  if (trim_posted_.exchange(true)) return;
  post([this] {
    for (char* stack : cached_stacks_)
      release_stack_pages(stack, stack + stacks_.stack_size() - kStackKeptWarm);
    left_to_trim_ = ran_since_trim_.size();
    trim_stacks();
  });
}

// A few at a time, between rounds.
void Carrier::trim_stacks() {
  left_to_trim_ = std::min(left_to_trim_, ran_since_trim_.size());
  for (uint32_t count = 0; count < kTurnsPerPoll && left_to_trim_ > 0; ++count, --left_to_trim_) {
    Fiber& fiber = ran_since_trim_.front();
    release_stack_pages(fiber.stack, fiber.stack_pointer() - kStackKeptWarm);
    trimmed_.splice(trimmed_.end(), ran_since_trim_, ran_since_trim_.begin());
    fiber.ran_since_trim = false;
  }
  if (left_to_trim_ > 0) return post([this] { trim_stacks(); });
  trim_posted_ = false;
}

void Carrier::begin(Fiber& fiber) {
  if (cached_stacks_.empty()) cached_stacks_.push_back(stacks_.take());
  fiber.adopt_stack(cached_stacks_.back(), stacks_.stack_size());
  cached_stacks_.pop_back();
}

void Carrier::end(Fiber& fiber) {
  timers_.remove(fiber);
  ran_since_trim_.erase(ran_since_trim_.iterator_to(fiber));
  char* stack = fiber.stack;
  fiber.finish();
  if (cached_stacks_.size() < kCachedStacks) {
    cached_stacks_.push_back(stack);
  } else {
    stacks_.give(stack);
  }
  stacks_.unreserve();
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
  for (Fiber& fiber : trimmed_) describe(fiber);
  for (Fiber& fiber : ran_since_trim_) describe(fiber);
  for (Fiber* fiber = ready_.first(); fiber != nullptr; fiber = fiber->next_ready) {
    if (fiber->stack == nullptr) describe(*fiber);
  }
  const std::lock_guard lock(inbox_lock_);
  for (Fiber* fiber = newcomers_.first(); fiber != nullptr; fiber = fiber->next_ready) describe(*fiber);
  return threads;
}

}  // namespace eleventh::detail
