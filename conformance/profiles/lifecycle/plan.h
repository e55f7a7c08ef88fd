#pragma once

// A lifecycle case is {"app": APP, "requests": [REQUEST...], "concurrent": BOOL}. A request is
// {"to": ROUTE_ID, "method": METHOD}, with "astray" for a path beside the route's that matches
// nothing, and "leave" ("close" or "reset") for a client that goes away at the first gate. It may have
// a "query", and further "headers". With a "total", the requests are repeated to that number, several at
// once. With "pipelined", they are all written to one connection before any is answered.

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/engine/profile.h"

namespace eleventh::conformance::lifecycle {

// In the order of running.
enum class Stage : std::uint8_t {
  kOnRequest,
  kBefore,
  kWork,
  kExecutor,
  kOnCancel,
  kError,
  kAfter,
  kOnComplete,
  kClose
};

struct Block {
  const Block* parent = nullptr;
  int depth = 0;
  std::string path;

  bool encloses(const Block* inner) const {
    return inner != nullptr && (inner == this || encloses(inner->parent));
  }
};

struct Step {
  std::string_view id;
  Stage stage = Stage::kWork;
  const Block* block = nullptr;
  const json::object* spec = nullptr;
  // The place in the order of registration.
  std::size_t order = 0;

  const json::array& actions() const { return list_at(*spec, "actions"); }
  bool has_action(std::string_view name) const;
  // Such as "before hook b1".
  std::string label() const;
};

using Steps = std::vector<const Step*>;

// Whether a `send` is too large for the sockets' buffers, so that its client can hold it up.
inline bool is_large(const json::object& send) { return number_at(send, "pad") >= 1 << 20; }

struct Call {
  std::string id;
  std::string_view method;
  std::string path;
  std::string_view query;
  std::string_view headers;
  std::string_view leave;
  // The route that it is aimed at, even if it misses.
  const Step* target = nullptr;
  // Those of every route at its path.
  std::vector<std::string_view> allowed;
  bool astray = false;
  bool hit = false;

  std::string target_text() const { return path + std::string(query); }
  bool options() const { return method == "OPTIONS"; }
  // Open: the framework may answer this by itself, with whatever hooks it likes.
  bool automatic() const { return options() && !hit && !astray; }
};

// A case, indexed. It points into the case, which must outlive it.
class Plan {
 public:
  // Throws std::invalid_argument if a request is aimed at no route of the app.
  explicit Plan(const Case& input);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan() = default;

  const std::deque<Step>& steps() const { return steps_; }
  const std::vector<Call>& calls() const { return calls_; }
  const Block* root() const { return &blocks_.front(); }
  bool concurrent() const { return concurrent_; }
  bool in_waves() const { return in_waves_; }
  bool pipelined() const { return pipelined_; }
  // Some response is too large for the sockets' buffers, and its client is slow to read it.
  bool padded() const { return padded_; }

  bool has_gates() const { return has_gates_; }

  const Step* find(std::string_view id) const;
  // The step under `key` of an action or executor, or null.
  const Step* step_at(const json::object& holder, std::string_view key) const;
  Steps executors_of(const Step& route) const;
  // The hooks of one stage that cover `block`, in the order in which they are due.
  Steps hooks(Stage stage, const Block* block) const;

 private:
  void add_items(const json::array& items, const Block* block);
  void add_step(const json::object& spec, Stage stage, const Block* block);
  void add_call(const json::object& request);

  std::deque<Block> blocks_;
  std::deque<Step> steps_;
  std::vector<Call> calls_;
  bool concurrent_;
  bool in_waves_;
  bool pipelined_;
  bool padded_ = false;
  bool has_gates_ = false;
};

}  // namespace eleventh::conformance::lifecycle
