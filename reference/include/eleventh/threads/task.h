#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace eleventh {

// Something to run: any callable without arguments, move-only ones too. Small ones need no allocation.
class Task {
 public:
  Task() = default;

  template <class F>
    requires(!std::same_as<F, Task> && std::invocable<F&>)
  Task(F function) {
    if constexpr (sizeof(F) <= kInlineSize && alignof(F) <= alignof(void*) &&
                  std::is_nothrow_move_constructible_v<F>) {
      store(std::move(function));
    } else {
      store([boxed = std::make_unique<F>(std::move(function))] { (*boxed)(); });
    }
  }

  Task(Task&& other) noexcept { take(other); }
  Task& operator=(Task&& other) noexcept {
    if (this != &other) {
      reset();
      take(other);
    }
    return *this;
  }
  ~Task() { reset(); }

  void operator()() { call_(storage_.data()); }

  void reset() {
    if (relocate_ != nullptr) std::exchange(relocate_, nullptr)(storage_.data(), nullptr);
  }

 private:
  static constexpr size_t kInlineSize = 40;

  template <class F>
  void store(F function) {
    new (storage_.data()) F(std::move(function));
    call_ = [](void* self) { (*static_cast<F*>(self))(); };
    relocate_ = [](void* from, void* to) {
      if (to != nullptr) new (to) F(std::move(*static_cast<F*>(from)));
      static_cast<F*>(from)->~F();
    };
  }

  void take(Task& other) {
    call_ = other.call_;
    relocate_ = std::exchange(other.relocate_, nullptr);
    if (relocate_ != nullptr) relocate_(other.storage_.data(), storage_.data());
  }

  void (*call_)(void*) = nullptr;
  void (*relocate_)(void* from, void* to) = nullptr;  // With nowhere to go, it only destroys.
  alignas(void*) std::array<std::byte, kInlineSize> storage_;
};

}  // namespace eleventh
