// A value that the call tree below a scope can read, without passing it down.
//
//   ScopedValue<User> current_user;
//   auto scope = current_user.bind(user);
//   ... current_user.get()->name ...
//
// The tasks of a TaskGroup and offloaded work see it too; other new threads do not. Nothing here parks.
#pragma once

#include <utility>

namespace eleventh {
namespace detail {

// One link of a thread's chain of bindings. It lives on the stack, so the chain unwinds by itself.
class Binding {
 public:
  Binding(const void* key, const void* value);
  ~Binding();
  Binding(const Binding&) = delete;
  Binding& operator=(const Binding&) = delete;

  static const void* find(const void* key);

 private:
  const void* key_;
  const void* value_;
  const Binding* outer_;
};

}  // namespace detail

template <class T>
class ScopedValue {
 public:
  class Scope {
   public:
    Scope(const ScopedValue& key, T value) : value_(std::move(value)), binding_(&key, &value_) {}

   private:
    T value_;
    detail::Binding binding_;
  };

  constexpr ScopedValue() = default;
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;

  [[nodiscard]] Scope bind(T value) const { return Scope(*this, std::move(value)); }
  // The innermost binding, or null outside any.
  const T* get() const { return static_cast<const T*>(detail::Binding::find(this)); }
};

}  // namespace eleventh
