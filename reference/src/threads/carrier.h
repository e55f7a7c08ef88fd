// One OS thread that runs virtual threads.
//
// Its reactor and its timers only make threads ready. Those run from a queue, so a hand-off between two of
// them never passes through the kernel.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "eleventh/threads/spin_lock.h"
#include "eleventh/threads/thread_dump.h"
#include "threads/reactor.h"
#include "threads/ready_queue.h"
#include "threads/stack_pool.h"
#include "threads/timer_heap.h"

namespace eleventh::detail {

class Carrier {
 public:
  static constexpr size_t kCachedStacks = 16;

  Carrier(StackPool& stacks, const char* thread_name);
  // All its threads must have ended.
  ~Carrier();

  // Any thread.
  void schedule(Fiber& fiber) {
    if (current_ == this) {
      ready_.push(fiber);
    } else {
      schedule_from_outside(fiber);
    }
  }
  // Any thread: runs `work`, which must not park, on the carrier's own stack.
  void post(std::function<void()> work);
  Reactor& reactor() { return reactor_; }
  pthread_t native_handle() { return thread_.native_handle(); }
  // Any thread. Odd while a virtual thread runs, and different for each turn.
  uint64_t turn() const { return turn_.load(std::memory_order_relaxed); }

  // Any thread. A carrier keeps some spare, as the allocator's own cache is too small for a fan-out.
  static void* allocate_fiber() {
    if (current_ == nullptr || current_->spare_fibers_.empty()) return operator new(sizeof(Fiber));
    void* memory = current_->spare_fibers_.back();
    current_->spare_fibers_.pop_back();
    return memory;
  }
  static void free_fiber(void* memory) {
    ELEVENTH_IF_ASAN(return operator delete(memory);)
    if (current_ == nullptr || current_->spare_fibers_.size() == kSpareFibers) return operator delete(memory);
    current_->spare_fibers_.push_back(memory);
  }

  // The rest is for the carrier's own OS thread.
  void set_timer(Fiber& fiber, Deadline deadline) { timers_.set(fiber, deadline); }
  std::vector<ThreadInfo> describe_threads(bool with_stacks);

 private:
  static constexpr size_t kSpareFibers = 1024;

  void schedule_from_outside(Fiber& fiber);
  void announce_inbox();
  void begin(Fiber& fiber);
  void end(Fiber& fiber);
  void main(const char* thread_name);
  bool run_ready();
  void take_inbox();
  bool spin_for_inbox();
  void sleep();
  bool poll_if_due(Deadline now);

  static inline thread_local constinit Carrier* current_ __attribute__((tls_model("initial-exec"))) = nullptr;

  StackPool& stacks_;
  Reactor reactor_;
  ReadyQueue ready_;
  bool stopping_ = false;
  bool woke_another_carrier_ = false;
  uint32_t spins_to_skip_ = 0;
  uint32_t spin_penalty_ = 0;
  Deadline last_poll_;
  void* exception_record_ = nullptr;
  std::atomic<uint64_t> turn_ = 0;
  TimerHeap timers_;
  std::vector<char*> cached_stacks_;
  std::vector<void*> spare_fibers_;
  boost::intrusive::list<Fiber> started_;

  alignas(64) std::atomic<bool> has_inbox_ = false;
  SpinLock inbox_lock_;
  bool asleep_ = false;
  ReadyQueue inbox_;
  std::vector<std::function<void()>> posted_;
  std::thread thread_;
};

}  // namespace eleventh::detail
