// One OS thread, with one Asio io_context, that runs virtual threads.
//
// Threads are run at the end of the completion handler that made them ready, from a queue of our own, so a
// hand-off between two of them never passes through Asio or the kernel.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "eleventh/threads/thread_dump.h"
#include "threads/stack_pool.h"
#include "threads/timer_heap.h"

namespace boost::asio {
class io_context;
}

namespace eleventh::detail {

class Carrier {
 public:
  static constexpr size_t kCachedStacks = 16;

  explicit Carrier(StackPool& stacks);
  // All its threads must have ended.
  ~Carrier();

  // Any thread.
  void schedule(Fiber& fiber) {
    if (current_ == this) {
      enqueue(fiber);
    } else {
      schedule_from_outside(fiber);
    }
  }
  // Any thread: runs `work`, which must not park, on the carrier's own stack.
  void post(std::function<void()> work);
  boost::asio::io_context& io();
  pthread_t native_handle() { return thread_.native_handle(); }
  // Any thread. Odd while a virtual thread runs, and different for each turn.
  uint64_t turn() const { return turn_.load(std::memory_order_relaxed); }

  // The rest is for the carrier's own OS thread.
  void set_timer(Fiber& fiber, Deadline deadline) {
    timers_.set(fiber, deadline);
    if (deadline < alarm_) set_alarm(deadline);
  }
  // Every completion handler ends with this.
  void run_ready();
  std::vector<ThreadInfo> describe_threads(bool with_stacks);

 private:
  struct Reactor;

  void enqueue(Fiber& fiber) {
    fiber.next_ready = nullptr;
    *ready_end_ = &fiber;
    ready_end_ = &fiber.next_ready;
  }
  void schedule_from_outside(Fiber& fiber);
  void set_alarm(Deadline deadline);
  void begin(Fiber& fiber);
  void end(Fiber& fiber);
  void main();

  static inline thread_local constinit Carrier* current_ __attribute__((tls_model("initial-exec"))) = nullptr;

  StackPool& stacks_;
  std::unique_ptr<Reactor> reactor_;
  Fiber* ready_ = nullptr;
  Fiber** ready_end_ = &ready_;
  bool continuation_posted_ = false;
  void* exception_record_ = nullptr;
  std::atomic<uint64_t> turn_ = 0;
  TimerHeap timers_;
  Deadline alarm_ = kNever;
  std::vector<char*> cached_stacks_;
  boost::intrusive::list<Fiber> started_;

  alignas(64) std::mutex inbox_mutex_;
  std::vector<Fiber*> inbox_;
  std::thread thread_;
};

}  // namespace eleventh::detail
