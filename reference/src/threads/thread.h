// What virtual and platform threads have in common, which is why every primitive works on both.
//
// Parking uses a single permit: unpark() before park() makes that park() return at once. park() may also
// return for no reason, so callers loop on their own condition. Whoever calls unpark() or cancel() must know
// that the thread still exists, usually by holding a lock that the thread takes before it leaves its wait.
//
// Unless marked otherwise, a member is used only by the thread itself or by its carrier.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "eleventh/threads/scoped_value.h"
#include "eleventh/threads/time.h"

namespace eleventh::detail {

// Work that a thread does each time that it is about to park, whatever it parks for.
class ParkHook {
 public:
  // Must not park. Returns when it wants to run again at the latest.
  virtual Deadline before_park() noexcept = 0;

 protected:
  ~ParkHook() = default;
};

class Thread {
 public:
  static Thread& current() { return current_ != nullptr ? *current_ : platform_thread(); }
  // Safe in a signal handler. Null outside a virtual thread.
  static Thread* current_virtual() { return current_; }

  void park(const char* reason, Deadline deadline = kNever) {
    if (park_hook != nullptr) deadline = std::min(deadline, park_hook->before_park());
    suspend(reason, deadline);
  }
  // Any thread.
  virtual void unpark() = 0;
  // Any thread. Whether its carrier is stalled, so that it would not run soon if it were woken.
  virtual bool is_held_up() const { return false; }

  // Any thread.
  void cancel() {
    cancel_requested_.store(true, std::memory_order_release);
    unpark();
  }
  void clear_cancel() { cancel_requested_.store(false, std::memory_order_relaxed); }
  bool cancel_requested() const { return cancel_requested_.load(std::memory_order_acquire); }
  bool should_cancel() const { return cancel_requested() && shields == 0 && std::uncaught_exceptions() == 0; }

  uint64_t id();
  // Makes this a new thread on the same stack: a new id, no thread-locals and no cancellation.
  void renew() {
    if (!locals.empty()) destroy_locals();
    transactions.reset();
    id_ = 0;
    clear_cancel();
  }

  // The parked thread whose work this one is doing for offload(), or else itself.
  Thread& principal() { return works_for != nullptr ? *works_for : *this; }

  Thread* works_for = nullptr;
  // The database layer's immutable list of the transactions that are open around it. A task inherits it.
  std::shared_ptr<const void> transactions;
  std::string name;
  std::string_view activity;  // What reports call its work, such as "GET /events". Holds no credentials.
  const Binding* bindings = nullptr;
  std::vector<std::pair<uint64_t, std::shared_ptr<void>>> locals;
  ParkHook* park_hook = nullptr;
  std::atomic<int> connections_held = 0;
  uint16_t shields = 0;
  uint16_t calls_since_park = 0;

 protected:
  virtual ~Thread() = default;
  virtual void suspend(const char* reason, Deadline deadline) = 0;

  static inline thread_local constinit Thread* current_ __attribute__((tls_model("initial-exec"))) = nullptr;

 private:
  static Thread& platform_thread();
  void destroy_locals();

  uint64_t id_ = 0;  // Drawn on first use.
  std::atomic<bool> cancel_requested_ = false;
};

// Sets a variable for a scope.
template <class T>
class Override {
 public:
  Override(T& variable, std::type_identity_t<T> value)
      : variable_(variable), previous_(std::exchange(variable, std::move(value))) {}
  ~Override() { variable_ = std::move(previous_); }
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;

 private:
  T& variable_;
  T previous_;
};

// For I/O that did not have to wait: yields now and then, so that a fast peer cannot monopolise a carrier.
void share_carrier();

// Returns to the system the part of the calling virtual thread's stack that it is not using now.
void release_unused_stack();

}  // namespace eleventh::detail
