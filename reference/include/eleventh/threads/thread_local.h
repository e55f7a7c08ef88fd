// One T for each virtual thread. (C++'s thread_local gives one for each carrier, shared by all its threads.)
//
//   ThreadLocal<int> retries;
//   ++retries.get();
//
// The value is made on first use and destroyed when its thread, or its request, ends. Nothing here parks.
#pragma once

#include <cstdint>
#include <memory>

namespace eleventh {
namespace detail {
uint64_t new_local_key();
void* find_local(uint64_t key);
void* add_local(uint64_t key, std::shared_ptr<void> value);
}  // namespace detail

template <class T>
class ThreadLocal {
 public:
  ThreadLocal() = default;
  ThreadLocal(const ThreadLocal&) = delete;
  ThreadLocal& operator=(const ThreadLocal&) = delete;

  T& get() const {
    T* value = find();
    return value != nullptr ? *value : *static_cast<T*>(detail::add_local(key_, std::make_shared<T>()));
  }
  // Null if the calling thread has not used get().
  T* find() const { return static_cast<T*>(detail::find_local(key_)); }

 private:
  uint64_t key_ = detail::new_local_key();
};

}  // namespace eleventh
