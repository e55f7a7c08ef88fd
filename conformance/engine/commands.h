#pragma once

// The cases of a stateful model: settings, and a sequence of commands that rc::state generates and shrinks,
// keeping each command's precondition. A command is a JSON object that has its kind's name as a key, so that
// a case can be saved. The property plays them against the subject. Their fields and the settings are
// shrunk afterwards, by cuts, so it has to pass over a command that no longer applies.

#include <algorithm>
#include <functional>
#include <string_view>
#include <vector>

#include "conformance/engine/profile.h"

namespace eleventh::conformance {

// What a model needs to know to choose the next command. The rules leave orders open, so it holds counts.
struct ModelState {
  std::shared_ptr<const Case> settings;
  int size = 0;     // The setting `size`, if the case has one.
  int present = 0;  // Users, requests or streams that have begun and not ended.
  int processes = 1;
  bool stopping = false;
};

struct CommandKind {
  std::string_view name;
  int weight;
  bool (*allowed)(const ModelState&);
  // Its fields, `name` among them; may use draw.h.
  std::function<json::object(const ModelState&)> draw;
  void (*apply)(ModelState&, const json::object& command);
};

struct StatefulModel {
  // What it puts under "swarm" only steers the commands that are drawn, and is left out of the case.
  std::function<Case()> draw_settings;
  // Where the commands go in a case.
  std::string_view key;
  int most_commands;
  // In every state, one at least is allowed.
  std::vector<CommandKind> kinds;
};

CaseGenerator generator_of(StatefulModel model);

// The fields of a command that has none, and of one that picks among those present.
inline auto plain(std::string_view name) {
  return [name](const ModelState& /*state*/) { return json::object{{name, 1}}; };
}
inline auto nth(std::string_view name) {
  return [name](const ModelState& state) {
    return json::object{{name, draw::between(1, std::max(1, state.present))}};
  };
}

inline bool always(const ModelState& /*state*/) { return true; }
inline bool someone_is_present(const ModelState& state) { return state.present > 0; }
inline void changes_nothing(ModelState& /*state*/, const json::object& /*command*/) {}
inline void one_leaves(ModelState& state, const json::object& /*command*/) { --state.present; }

}  // namespace eleventh::conformance
