// One app of the suite, built with the runtime's public API.
#pragma once

#include <memory>
#include <string>
#include <typeindex>
#include <vector>

#include "eleventh/http/app.h"
#include "reference/adapter/dialect.h"
#include "reference/adapter/trace.h"

namespace eleventh::adapter {

// Where a step runs.
struct Frame {
  Script& script;
  std::string request;
  Exchange* exchange = nullptr;  // Null outside a request's own thread.
  Executor* executor = nullptr;  // The one whose execute() this is.
  uint64_t instance = 0;

  // Records `enter`, carries out the step's actions, and records `leave`.
  void run(const json::object& step) const;
  // Runs the `step` that an action holds.
  void run_inner(const json::object& action) const { run(action.at("step").as_object()); }
  // Records a `value` event under the action's `name`.
  void report(const json::object& action, json::value value) const;
};

// What the action `remember` keeps in a context.
struct Remembered {
  std::string request;
};

class Script {
 public:
  Script(const Dialect& dialect, json::object spec);
  ~Script();
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;

  const Dialect& dialect() const { return dialect_; }
  // Steps and actions are references into this, and last as long as the script.
  const json::object& spec() const { return spec_; }
  Trace& trace() { return trace_; }
  App& app() { return app_; }

  void build(const json::array& items, Block& block);
  Frame frame_of(Exchange& exchange);
  Handler handler_of(const json::object& step);
  // Dispatches a request, and records its `end`.
  void serve(Exchange& exchange);

  // A profile's state for this app, made from the script on first use. Parts are destroyed newest first,
  // once the app has been replaced and its requests have ended. Thread-safe.
  template <class T>
  T& part() {
    const std::lock_guard lock(parts_mutex_);
    for (const auto& [type, made] : parts_) {
      if (type == typeid(T)) return *static_cast<T*>(made.get());
    }
    auto made = std::make_shared<T>(*this);
    parts_.emplace_back(typeid(T), made);
    return *made;
  }

  bool has_parts() {
    const std::lock_guard lock(parts_mutex_);
    return !parts_.empty();
  }

 private:
  const Dialect& dialect_;
  const json::object spec_;
  Trace trace_;
  App app_;
  Mutex parts_mutex_;
  std::vector<std::pair<std::type_index, std::shared_ptr<void>>> parts_;
};

}  // namespace eleventh::adapter
