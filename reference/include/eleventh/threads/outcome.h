#pragma once

#include <exception>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <variant>

namespace eleventh {

// What a call returned or threw, kept for another thread.
template <class T>
class Outcome {
 public:
  template <class F>
  void capture(F& function) noexcept {
    try {
      if constexpr (std::is_void_v<T>) {
        function();
        value_.emplace();
      } else {
        value_.emplace(function());
      }
    } catch (...) {
      error_ = std::current_exception();
    }
  }

  bool ok() const { return value_.has_value(); }
  // Null unless the call threw.
  std::exception_ptr error() const { return error_; }

  // The result; rethrows the failure.
  std::add_lvalue_reference_t<T> get() {
    if (error_) std::rethrow_exception(error_);
    if (!value_) throw std::logic_error("the task has not ended; join its group first");
    if constexpr (!std::is_void_v<T>) return *value_;
  }

 private:
  std::optional<std::conditional_t<std::is_void_v<T>, std::monostate, T>> value_;
  std::exception_ptr error_;
};

}  // namespace eleventh
