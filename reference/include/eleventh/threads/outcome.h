#pragma once

#include <exception>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <variant>

namespace eleventh {

namespace detail {

struct Failure {
  std::exception_ptr thrown;
  mutable bool noticed = false;
};

}  // namespace detail

// What a call returned or threw, kept for another thread.
template <class T>
class Outcome : detail::Failure {
 public:
  // False if `function` threw.
  template <class F>
  bool capture(F& function) noexcept {
    try {
      if constexpr (std::is_void_v<T>) {
        function();
        value_.emplace();
      } else {
        value_.emplace(function());
      }
    } catch (...) {
      thrown = std::current_exception();
    }
    return value_.has_value();
  }

  bool ok() const { return !error() && value_.has_value(); }
  // Null unless the call threw.
  std::exception_ptr error() const {
    if (thrown) noticed = true;
    return thrown;
  }

  // The result; rethrows the failure.
  std::add_lvalue_reference_t<T> get() {
    if (error()) std::rethrow_exception(thrown);
    if (!value_) throw std::logic_error("the task has not ended; join its group first");
    if constexpr (!std::is_void_v<T>) return *value_;
  }

 private:
  friend class TaskGroup;
  std::optional<std::conditional_t<std::is_void_v<T>, std::monostate, T>> value_;
};

}  // namespace eleventh
