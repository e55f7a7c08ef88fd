// The profile `threads`.

#include "eleventh/threads/log.h"
#include "eleventh/threads/task_group.h"
#include "eleventh/threads/thread_local.h"
#include "eleventh/threads/thread_manager.h"
#include "reference/adapter/script.h"

namespace eleventh::adapter {
namespace {

struct Shared {
  explicit Shared(Script& script)
      : semaphore(number_at(script.spec(), "semaphore")), manager(number_at(script.spec(), "manager")) {}

  Mutex lock;
  ThreadLocal<std::string> local;
  ScopedValue<std::string> scoped;
  Semaphore semaphore;
  VirtualThreadManager manager;
};

Shared& shared(const Frame& frame) { return frame.script.part<Shared>(); }

void run_group(const json::object& action, const Frame& frame) {
  Trace& trace = frame.script.trace();
  const json::array& steps = action.at("steps").as_array();
  std::vector<Outcome<std::string>*> outcomes;
  TaskGroup group;
  for (const json::value& step : steps) {
    outcomes.push_back(&group.spawn([&] {
      Frame{frame.script, frame.request}.run(step.as_object());
      return text_at(step.as_object(), "id");
    }));
  }
  group.join();
  trace.record(frame.request, "joined");
  for (size_t nth = 0; nth < steps.size(); ++nth) {
    Outcome<std::string>& outcome = *outcomes[nth];
    trace.record(frame.request, "value", text_at(steps[nth].as_object(), "id"),
                 {{"failed", !outcome.ok()}, {"value", outcome.ok() ? outcome.get() : ""}});
  }
}

void add_locals(Dialect& dialect) {
  auto& actions = dialect.actions;
  actions["set_local"] = [](const json::object& action, const Frame& frame) {
    shared(frame).local.get() = text_at(action, "value");
  };
  actions["read_local"] = [](const json::object& action, const Frame& frame) {
    frame.report(action, json::string(shared(frame).local.get()));
  };
  actions["bind"] = [](const json::object& action, const Frame& frame) {
    const auto scope = shared(frame).scoped.bind(text_at(action, "value"));
    frame.run_inner(action);
  };
  actions["read_scoped"] = [](const json::object& action, const Frame& frame) {
    const std::string* value = shared(frame).scoped.get();
    frame.report(action, json::string(value != nullptr ? *value : ""));
  };
  actions["handle"] = [](const json::object& action, const Frame& frame) {
    try {
      throw std::runtime_error(text_at(action, "message"));
    } catch (const std::runtime_error&) {
      frame.run_inner(action);
      frame.report(action, json::string(describe(std::current_exception())));
    }
  };
}

}  // namespace

void add_threads(Dialect& dialect) {
  dialect.profiles.emplace_back("threads");
  add_locals(dialect);
  auto& actions = dialect.actions;
  actions["group"] = run_group;
  actions["lock"] = [](const json::object& action, const Frame& frame) {
    const std::lock_guard lock(shared(frame).lock);
    frame.run_inner(action);
  };
  actions["permit"] = [](const json::object& action, const Frame& frame) {
    const Permit permit(shared(frame).semaphore, forever_if_zero(milliseconds_at(action, "timeout_ms")));
    frame.run_inner(action);
  };
  actions["submit"] = [](const json::object& action, const Frame& frame) {
    shared(frame).manager.submit(
        [&action, task = Frame{frame.script, frame.request}] { task.run_inner(action); });
  };
  actions["count_threads"] = [](const json::object& action, const Frame& frame) {
    frame.report(action, shared(frame).manager.running() + shared(frame).manager.waiting());
  };
}

}  // namespace eleventh::adapter
