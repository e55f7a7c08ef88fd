#pragma once

// A program is what one request does: {STAGE: [OP...]}, for the stages "before", "route", "executor",
// "on_cancel", "error" and "after". An op is {"op": NAME}, with a "body" of ops if it wraps something. With
// "throws" an exception leaves that body, and with "caught" it gets no further than the op.
//
// Any op may stand anywhere. Those whose effect the rules leave unsaid in that place, that could deadlock or
// that the subject lacks are left out when the program is compiled, and their bodies take their place.

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "conformance/engine/trial.h"
#include "conformance/profiles/lifecycle/plan.h"

namespace eleventh::conformance::workload {

using lifecycle::Stage;

enum class Resource : std::uint8_t { kLock, kPermit, kPool, kManager };
inline constexpr std::array kResources{Resource::kLock, Resource::kPermit, Resource::kPool,
                                       Resource::kManager};

inline std::string_view name_of(Resource resource) {
  constexpr std::array kNames{"the lock", "the semaphore", "the pool", "the thread manager"};
  return kNames.at(static_cast<std::size_t>(resource));
}

// A time limit that no case reaches.
inline constexpr int kUnreachedMs = 600'000;
// The `times` of an `emit` that goes on until its stream is over.
inline constexpr int kEndless = 1'000'000;

// The settings of a case, and what follows from them for this subject.
struct Settings {
  Settings(const Case& input, Trial& trial);

  int slots(Resource resource) const { return resource == Resource::kLock ? 1 : size; }

  // Of the pool, the semaphore and the thread manager.
  int size;
  bool has_pool;
  // Zero waits for ever.
  Duration acquire_timeout;
  // That leaves time to open a connection even on a busy machine.
  bool slow_logins;
  // Whether stages have to keep to one thread.
  bool has_threads;
  // POOL-10 is judged.
  bool waiters_give_up;
  // POOL-9 is judged.
  bool inspects_sessions;
  // Where statements write.
  std::string table;
};

// Turns the programs of one case into items of its app.
class Compiler {
 public:
  Compiler(const Case& input, const Settings& settings, Trial& trial);

  // A block at /`name`, with the route /go. Without `gates`, nothing in it waits for the suite.
  json::object block(const std::string& name, const json::object& program, bool gates = true);
  // onRequest and onComplete, from the case's "on_request" and "on_complete".
  Objects outermost_hooks();
  // Whether a program compiled so far may take a slot of it.
  bool uses(Resource resource) const { return used_.contains(resource); }

 private:
  // What surrounds an op.
  struct Scope {
    Stage stage;
    // Resources are taken in the order of their ranks, so no case deadlocks. This is the highest that is
    // held.
    int rank = -1;
    bool has_lock = false;
    bool in_task = false;
    bool in_transaction = false;
    bool in_stream = false;
    bool no_database = false;
    int depth = 0;
  };

  json::object stage_step(std::string_view id, const json::array& ops, Stage stage);
  Objects compile(const json::array& ops, const Scope& scope);
  // Nothing if the op is left out.
  std::optional<json::object> compile_op(const json::object& op, const Scope& scope);
  std::optional<json::object> request_op(const json::object& op, Scope scope);
  std::optional<json::object> thread_op(const json::object& op, Scope scope);
  std::optional<json::object> database_op(const json::object& op, Scope scope);
  std::optional<json::object> stream_op(const json::object& op, Scope scope);
  json::object body_of(const json::object& op, Scope scope);
  bool is_available(const json::value& action);

  std::string next_id(std::string_view prefix) { return std::string(prefix) + std::to_string(++serial_); }
  int rank_of(Resource resource) const { return ranks_.at(static_cast<std::size_t>(resource)); }
  int rank_held(const Scope& scope) const;

  const Case& input_;
  const Settings& settings_;
  Trial& trial_;
  std::array<int, 3> ranks_{0, 1, 2};
  std::set<Resource> used_;
  int serial_ = 0;
  bool gates_ = true;
  // What may have happened in the request before the op that is being compiled.
  bool sent_ = false;
  bool leaked_ = false;
  bool leaked_cursor_ = false;
};

}  // namespace eleventh::conformance::workload
