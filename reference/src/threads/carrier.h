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
      hand_in(inbox_, fiber);
    }
  }
  // Any thread, for a fiber that has not begun.
  void admit(Fiber& fiber) {
    if (current_ == this) {
      ready_.push(fiber);
    } else {
      hand_in(newcomers_, fiber);
    }
  }
  // Any thread: runs `work`, which must not park, on the carrier's own stack.
  void post(std::function<void()> work);
  Reactor& reactor() { return reactor_; }
  pthread_t native_handle() { return thread_.native_handle(); }
  // Any thread. Odd while a virtual thread runs, and different for each turn.
  uint64_t turn() const { return turn_.load(std::memory_order_relaxed); }

  // Any thread. Whether it has kept its sockets waiting from one check_for_stall() to the next, be it for one
  // long turn or for many.
  bool stalled() const { return stalled_.load(std::memory_order_relaxed); }
  // These are for the watchdog.
  void check_for_stall();
  std::vector<Fiber*> give_up_newcomers();
  // Returns to the system the deep pages of its threads' stacks.
  void trim_stacks_soon();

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

  void hand_in(ReadyQueue& queue, Fiber& fiber);
  void announce_inbox(std::unique_lock<SpinLock> lock);
  void begin(Fiber& fiber);
  void end(Fiber& fiber);
  void main(const char* thread_name);
  bool run_ready();
  void run(Fiber& fiber);
  void run_newcomers();
  void trim_stacks();
  void take_inbox();
  bool spin_for_inbox();
  bool poll_briefly();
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
  bool last_idle_was_brief_ = false;
  Deadline last_poll_;
  void* exception_record_ = nullptr;
  std::atomic<uint64_t> turn_ = 0;
  std::atomic<uint64_t> rounds_ = 0;  // Of its main loop.
  TimerHeap timers_;
  std::vector<char*> cached_stacks_;
  std::vector<void*> spare_fibers_;
  // A fiber that has begun is in one of these.
  boost::intrusive::list<Fiber> ran_since_trim_;
  boost::intrusive::list<Fiber> trimmed_;
  size_t left_to_trim_ = 0;

  alignas(64) std::atomic<bool> stalled_ = false;
  uint64_t rounds_at_last_check_ = 0;
  std::atomic<bool> trim_posted_ = false;

  alignas(64) std::atomic<bool> has_inbox_ = false;
  SpinLock inbox_lock_;
  bool asleep_ = false;
  std::atomic<int> ringing_ = 0;  // Threads that are about to end its sleep.
  ReadyQueue inbox_;
  ReadyQueue newcomers_;  // Taken one at a time, so that those behind a long turn can go elsewhere.
  std::vector<std::function<void()>> posted_;
  std::thread thread_;
};

}  // namespace eleventh::detail
