// A virtual thread's control block.
//
// Once begun, it is pinned to one carrier, which alone runs it. Another thread may thus make it ready while
// it is still on its way to being parked: the carrier cannot look at its queue before the switch is complete.
#pragma once

#include <boost/intrusive/list.hpp>

#include "eleventh/threads/event.h"
#include "eleventh/threads/task.h"
#include "threads/stack_switch.h"
#include "threads/thread.h"

namespace eleventh::detail {

class Carrier;

class Fiber final
    : public Thread,
      public boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
 public:
  // Shared by its carrier and its VirtualThread. Freed by whichever lets go last.
  struct Joinable {
    Event ended;
    std::exception_ptr failure;
    std::atomic<int> owners = 2;
  };

  static Fiber* current() { return static_cast<Fiber*>(current_); }
  // Any thread. The result of a fiber that is not joinable must not be used.
  static Fiber* start(std::string_view name, Task&& task, bool joinable);

  // Any thread, for a fiber that has not begun and is in no queue.
  void deal_to(Carrier& carrier);

  void unpark() override;
  bool is_held_up() const override;
  void yield();
  // For the owners of a joinable fiber, on any thread.
  Joinable& joinable() { return *joinable_; }
  void release();

  // On the carrier: runs the fiber until it parks or ends. True if it has ended, and then finish() is due.
  bool resume(void* exception_record) {
    current_ = this;
    switch_.enter(exception_record, this);
    current_ = nullptr;
    return ended_;
  }
  void adopt_stack(char* memory, size_t size) {
    stack = memory;
    switch_.prepare(memory, size, &Fiber::enter);
  }
  void finish();
  // On the carrier, for a fiber that has started: wakes it only to note its return addresses.
  std::vector<void*> capture_stack(void* exception_record);

  Carrier& carrier() const { return *carrier_; }
  const char* stack_pointer() const { return switch_.stack_pointer(); }

  // The carrier's bookkeeping.
  static constexpr uint32_t kNoTimer = UINT32_MAX;
  uint32_t timer_index = kNoTimer;
  Deadline wake_at = kNever;
  Fiber* next_ready = nullptr;
  char* stack = nullptr;
  const char* waits_for = nullptr;
  Deadline waiting_since;
  bool ran_since_trim = false;

 private:
  enum class State : uint8_t { running, has_permit, parked };

  explicit Fiber(Task&& task) : task_(std::move(task)) {}
  ~Fiber() override = default;
  static void* operator new(size_t size);
  static void operator delete(void* memory);
  static void enter(StackSwitch::Transfer from);
  void run() noexcept;
  void suspend(const char* reason, Deadline deadline) override;
  void switch_out();

  Carrier* carrier_ = nullptr;
  Task task_;
  StackSwitch switch_;
  std::unique_ptr<Joinable> joinable_;
  std::vector<void*>* wanted_stack_ = nullptr;
  std::atomic<State> state_ = State::running;
  bool ended_ = false;
};

}  // namespace eleventh::detail
