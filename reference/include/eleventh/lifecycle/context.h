// One unit of work: a request, a WebSocket message, a queue message or a batch.
//
//   Context::current().set(User{"ada"});
//   Context::current().on_close([] { remove_upload(); });
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <typeindex>
#include <vector>

#include "eleventh/threads/scoped_value.h"
#include "eleventh/threads/task.h"

namespace eleventh {
namespace detail {
class Thread;

// Something that a context takes back on closing, if it is still open and alive.
class Reclaimable {
 public:
  virtual void reclaim() noexcept = 0;

 protected:
  ~Reclaimable() = default;
};
}  // namespace detail

// It is current on its thread, and in that thread's task groups, from construction to destruction, so it must
// live on the stack. Those tasks may read it; only its own thread may change it.
class Context {
 public:
  // `activity` is what logs and thread dumps call the work. It must outlive the context.
  explicit Context(std::string_view activity);
  ~Context();

  // Throws std::logic_error outside any context.
  static Context& current();
  // Null outside any context.
  static Context* find();

  std::string_view activity() const { return activity_; }

  // Attributes, one for each type.
  template <class T>
  T& set(T value) {
    return *static_cast<T*>(set_attribute(typeid(T), std::make_shared<T>(std::move(value))));
  }
  // Null if none was set.
  template <class T>
  T* get() const {
    return static_cast<T*>(attribute(typeid(T)));
  }

  void on_close(Task task) { extras().close_tasks.push_back(std::move(task)); }
  // Runs the close tasks, newest first; a failure is logged and stops none of the rest. Then rolls back any
  // transaction or cursor that is still open. May park. The destructor calls it too.
  void close() noexcept {
    if (extras_) run_close_tasks();
  }

  // For the runtime's own parts. Does nothing unless the calling thread owns the current context.
  static void reclaim_on_close(std::weak_ptr<detail::Reclaimable> resource);

 private:
  // Most requests need none of these.
  struct Extras {
    std::vector<std::pair<std::type_index, std::shared_ptr<void>>> attributes;
    std::vector<Task> close_tasks;
    std::vector<std::weak_ptr<detail::Reclaimable>> resources;
  };

  Extras& extras();
  void* set_attribute(std::type_index type, std::shared_ptr<void> value);
  void* attribute(std::type_index type) const;
  void run_close_tasks() noexcept;

  detail::Thread& thread_;
  detail::Binding binding_;
  std::string_view activity_;
  std::string_view outer_activity_;
  std::unique_ptr<Extras> extras_;
};

}  // namespace eleventh
