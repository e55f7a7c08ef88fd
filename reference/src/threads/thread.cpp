#include "threads/thread.h"

#include <pthread.h>

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "eleventh/threads/this_thread.h"
#include "eleventh/threads/thread_local.h"
#include "threads/fiber.h"
#include "threads/os_wait.h"

namespace eleventh {
namespace detail {
namespace {

constinit std::atomic<uint64_t> next_id = 1;

class PlatformThread final : public Thread {
 public:
  PlatformThread() {
    std::array<char, 16> text{};
    pthread_getname_np(pthread_self(), text.data(), text.size());
    name = text.data();
  }
  ~PlatformThread() override { renew(); }

  void unpark() override {
    const std::lock_guard lock(mutex_);
    permit_ = true;
    changed_.notify_one();
  }

 private:
  void suspend(const char* /*reason*/, Deadline deadline) override {
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, within_reach(deadline), [&] { return permit_; });
    permit_ = false;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  bool permit_ = false;
};

}  // namespace

Thread& Thread::platform_thread() {
  // Static objects, such as a global pool, are destroyed after the main thread's thread_locals and still
  // park. A key's destructor runs later than those, and never for the main thread.
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, [](void* thread) {
      pthread_setspecific(key, thread);  // The destructors of its locals may ask for it.
      delete static_cast<PlatformThread*>(thread);
      pthread_setspecific(key, nullptr);
    });
    return created;
  }();
  auto* thread = static_cast<PlatformThread*>(pthread_getspecific(key));
  if (thread == nullptr) {
    thread = new PlatformThread;
    pthread_setspecific(key, thread);
  }
  return *thread;
}

uint64_t Thread::id() {
  if (id_ == 0) id_ = next_id.fetch_add(1, std::memory_order_relaxed);
  return id_;
}

void Thread::destroy_locals() {
  const CancelShield shield;
  // One at a time, as a destructor may use or add others.
  while (!locals.empty()) {
    const std::shared_ptr<void> value = std::move(locals.back().second);
    locals.pop_back();
  }
}

void share_carrier() {
  constexpr int kCallsPerTurn = 64;
  if (Fiber* self = Fiber::current(); self != nullptr && ++self->calls_since_park > kCallsPerTurn)
    self->yield();
}

Binding::Binding(const void* key, const void* value)
    : key_(key), value_(value), outer_(std::exchange(Thread::current().bindings, this)) {}

Binding::~Binding() { Thread::current().bindings = outer_; }

const void* Binding::find(const void* key) {
  for (const Binding* binding = Thread::current().bindings; binding != nullptr; binding = binding->outer_) {
    if (binding->key_ == key) return binding->value_;
  }
  return nullptr;
}

uint64_t new_local_key() { return next_id.fetch_add(1, std::memory_order_relaxed); }

void* find_local(uint64_t key) {
  for (const auto& [known, value] : Thread::current().locals) {
    if (known == key) return value.get();
  }
  return nullptr;
}

void* add_local(uint64_t key, std::shared_ptr<void> value) {
  return Thread::current().locals.emplace_back(key, std::move(value)).second.get();
}

}  // namespace detail

using detail::Thread;

CancelShield::CancelShield() { ++Thread::current().shields; }
CancelShield::~CancelShield() { --Thread::current().shields; }

uint64_t this_thread::id() { return Thread::current().id(); }
bool this_thread::is_virtual() { return Thread::current_virtual() != nullptr; }
std::string this_thread::name() { return Thread::current().name; }
bool this_thread::cancelled() { return Thread::current().should_cancel(); }

void this_thread::check_cancelled() {
  if (cancelled()) throw Cancelled();
}

void this_thread::sleep_for(Duration duration) { sleep_until(deadline_after(duration)); }

void this_thread::sleep_until(Deadline deadline) {
  check_cancelled();
  if (Clock::now() >= deadline) return yield();
  do {
    Thread::current().park("the end of a sleep", deadline);
    check_cancelled();
  } while (Clock::now() < deadline);
}

void this_thread::yield() {
  if (detail::Fiber* self = detail::Fiber::current()) {
    self->yield();
  } else {
    std::this_thread::yield();
  }
}

}  // namespace eleventh
