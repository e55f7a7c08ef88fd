#pragma once

#include <coroutine>
#include <memory>

namespace eleventh::loadgen {

// A coroutine that runs only inside resume(), which is also where its exceptions go. Destroying it ends it
// wherever it stands.
class Routine {
 public:
  struct promise_type {
    Routine get_return_object() { return Routine(std::coroutine_handle<promise_type>::from_promise(*this)); }
    static std::suspend_always initial_suspend() { return {}; }
    static std::suspend_always final_suspend() noexcept { return {}; }
    static void return_void() {}
    [[noreturn]] static void unhandled_exception() { throw; }
  };

  Routine() = default;

  void resume() const {
    if (const auto handle = std::coroutine_handle<>::from_address(frame_.get()); handle && !handle.done()) {
      handle.resume();
    }
  }

 private:
  struct Destroy {
    void operator()(void* frame) const { std::coroutine_handle<>::from_address(frame).destroy(); }
  };

  explicit Routine(std::coroutine_handle<> handle) : frame_(handle.address()) {}

  std::unique_ptr<void, Destroy> frame_;
};

}  // namespace eleventh::loadgen
