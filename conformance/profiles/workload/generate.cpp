#include "conformance/profiles/workload/generate.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "conformance/engine/shrink.h"
#include "conformance/profiles/shared/event_stream.h"
#include "conformance/profiles/workload/statements.h"
#include "conformance/profiles/workload/workload.h"

namespace eleventh::conformance::workload {
namespace {

constexpr std::array<std::string_view, 9> kWrappers{"lock",   "permit", "submit",   "bind",       "handle",
                                                    "cursor", "stream", "on_close", "transaction"};

Features scaled(Features features, int percent) {
  for (auto& feature : features) feature.chance = feature.chance * percent / 100;
  return features;
}

bool has_feature(const ModelState& state, std::string_view name) {
  return std::ranges::contains(list_at(*state.settings, "swarm"), json::value(name));
}

json::object op_named(std::string_view name) {
  if (statement_text(name, {})) return {{"op", "sql"}, {"kind", name}};
  return {{"op", name}};
}

// Draws one program. It keeps count, so that most stay small.
class ProgramDraw {
 public:
  explicit ProgramDraw(const json::array& swarm) : swarm_(swarm), left_(draw::pick({3, 5, 8, 12})) {}

  json::object program() {
    json::object stages;
    for (int count = draw::pick({1, 1, 1, 2, 2, 3}); count > 0; --count) {
      const auto* const stage = draw::pick(
          {"route", "route", "route", "route", "before", "executor", "on_cancel", "error", "after", "after"});
      stages[stage] = ops(0, {});
      left_ = std::max(left_, 2);
    }
    if (stages.contains("on_cancel")) stages.emplace("executor", json::array());
    if (stages.contains("error")) {
      auto& work = stages.emplace("route", json::array()).first->value().as_array();
      work.push_back(json::object{{"op", "throw"}, {"status", draw::percent(40)}});
    }
    return stages;
  }

  // `inside` names the op whose body they are.
  json::array ops(int depth, std::string_view inside) {
    json::array list;
    const auto pause = [&](int chance) {
      if (draw::percent(chance)) list.push_back(op_named("wait"));
    };
    if (inside == "transaction" && draw::percent(75)) list.push_back(op_named("write"));
    pause(inside.empty() ? 8 : 25);
    for (int count = draw::between(depth == 0 ? 1 : 0, 3); count > 0 && left_ > 0; --count) {
      list.push_back(op(name_inside(inside), depth));
      pause(depth == 0 ? 25 : 20);
    }
    if (in_stream_ && inside == "stream" && draw::percent(35)) list.push_back(op_named("tick"));
    if (inside == "transaction" && draw::percent(35)) list.push_back(op_named("write"));
    return list;
  }

 private:
  std::string_view name_inside(std::string_view inside) const {
    if (in_stream_ && draw::percent(50)) return draw::pick({"emit", "emit", "emit", "read_last_event_id"});
    if (!inside.empty() && inside != "stream" && inside != "cursor" && draw::percent(22)) return inside;
    return swarm_.at(draw::between(0, static_cast<int>(swarm_.size()) - 1)).as_string();
  }

  json::object op(std::string_view name, int depth) {
    --left_;
    auto made = op_named(name);
    const bool wraps = std::ranges::contains(kWrappers, name);
    const bool fails =
        name == "fail" || name == "botch" || name == "abort" || name == "disconnect" || name == "begin";
    add_fields(made, name, depth);
    if (wraps) {
      const bool was_in_stream = std::exchange(in_stream_, in_stream_ || name == "stream");
      add_body(made, name, depth);
      in_stream_ = was_in_stream;
    }
    if (name != "throw" && draw::percent(fails || made.contains("throws") ? 70 : 25)) made["caught"] = true;
    return made;
  }

  void add_body(json::object& made, std::string_view name, int depth) {
    made["body"] = depth < 4 ? ops(depth + 1, name) : json::array();
    if (draw::percent(name == "group" || name == "submit" ? 35 : 22)) made["throws"] = true;
    if (made.contains("throws") && draw::percent(40)) made["status"] = true;
  }

  void add_fields(json::object& made, std::string_view name, int depth) {
    if (name == "throw") made["status"] = draw::percent(40);
    if (name == "fail") made["way"] = draw::between(1, 6);
    if ((name == "bind" || name == "set_local") && draw::percent(35)) made["same"] = true;
    if (name == "cursor" && draw::percent(15)) made["kind"] = "fail";
    if (name == "cursor" && std::ranges::contains(swarm_, "setting") && draw::percent(50))
      made["kind"] = "setting";
    if (name == "large") made = {{"op", "send"}, {"large", true}};
    if (name == "transaction" && draw::percent(25)) made["rolls_back"] = true;
    if (name == "permit" && draw::percent(50)) made["timeout_ms"] = draw::pick({1, 5, 30, 30, kUnreachedMs});
    if (name == "stream" && draw::percent(45)) made["max_events"] = draw::pick({1, 1, 2, 3, 4, 8, kEndless});
    if (name == "stream" && draw::percent(40)) made["expires"] = draw::percent(50);
    if (name == "emit") {
      made["data"] = draw::percent(4) ? json::array() : draw_event_data();
      if (draw::percent(25)) made["times"] = draw::percent(15) ? draw::between(30, 300) : draw::between(2, 4);
      if (draw::percent(8)) made["pad"] = draw::pick({1020, 4090, 8190, 16'380, 66'000});
      if (draw::percent(50)) made["id"] = draw::pick({"1", "2", "0", "a b:c", "é☃"});
    }
    if (name == "group") {
      Objects tasks(depth < 3 ? draw::percent(8) ? draw::between(5, 20) : draw::between(1, 4) : 1);
      for (auto& task : tasks) add_body(task, name, depth);
      made["tasks"] = array_of(std::move(tasks));
    }
  }

  const json::array& swarm_;
  int left_;
  bool in_stream_ = false;
};

json::object draw_arrival(const ModelState& state) {
  const int count = draw::percent(5)    ? draw::between(5, 14)
                    : draw::percent(55) ? 1
                                        : draw::between(1, state.size + 1);
  json::object command{{"arrive", count}};
  command["program"] = ProgramDraw(list_at(*state.settings, "swarm")).program();
  if (draw::percent(50)) command["kept"] = true;
  if (draw::percent(15)) command["post"] = true;
  if (has_feature(state, "stream") && draw::percent(55))
    command["last_event_id"] = draw::pick({"1", "2", "0", "007", "Id-41", "a b:c,d", "a%20b+c", "\"q\""});
  return command;
}

void count_arrivals(ModelState& state, const json::object& command) {
  state.present += number_at(command, "arrive");
}

// Fewer commands and users first, as that makes every later try quicker. Then a body in the place of the op
// around it, and cuts anywhere.
std::vector<Case> shrink(const Case& input) {
  auto found = variants(input, [](std::string_view key, const json::value& value) {
    if (key == "commands" && value.is_array()) return shorter_lists(value.get_array());
    return key == "arrive" && value != 1 ? std::vector<json::value>{1} : std::vector<json::value>{};
  });
  auto flatter = variants(input, [](std::string_view key, const json::value& value) {
    std::vector<json::value> simpler;
    if (const auto* object = value.if_object()) {
      for (const auto& member : *object) {
        const bool is_stage = key == "program" || (key.empty() && member.key().starts_with("on_"));
        if (is_stage || member.key() == "rounds")
          simpler.emplace_back(*object).get_object().erase(member.key());
      }
    } else if (const auto* list = value.if_array(); list != nullptr && key != "data") {
      for (std::size_t at = 0; at < list->size(); ++at) {
        const auto& body = list_at(list->at(at).as_object(), "body");
        if (body.empty() || key == "tasks") continue;
        auto& flat = simpler.emplace_back(*list).get_array();
        flat.insert(flat.erase(flat.begin() + at), body.begin(), body.end());
      }
    }
    return simpler;
  });
  std::ranges::move(flatter, std::back_inserter(found));
  std::ranges::move(shrink_anywhere(input), std::back_inserter(found));
  return found;
}

void remove_ops(json::value& node, const std::vector<std::string_view>& names) {
  if (auto* list = node.if_array()) {
    for (auto& element : *list) remove_ops(element, names);
  } else if (auto* object = node.if_object()) {
    for (const auto name : names) {
      if (text_at(*object, "op") == name || text_at(*object, "kind") == name) (*object)["op"] = "none";
      object->erase(name);
    }
    for (auto& member : *object) remove_ops(member.value(), names);
  }
}

Case without(const Case& input, std::string_view rule) {
  // Ops, commands and fields.
  static const std::map<std::string_view, std::vector<std::string_view>> kCircumstances{
      {"POOL-6", {"acquire_timeout"}},
      {"POOL-7", {"leak_transaction", "leak_cursor"}},
      {"POOL-8", {"kill", "kill_idle", "disconnect", "begin", "abort"}},
      {"POOL-3", {"cursor", "leak_cursor"}},
      {"POOL-10", {"waiters_give_up"}},
      {"THREAD-2", {"lock"}},
      {"THREAD-4", {"group"}},
      {"CAP-1", {"submit"}},
      {"CAP-2", {"submit"}},
      {"CAP-3", {"submit"}},
      {"CAP-4", {"permit"}},
      {"SSE-3", {"max_events", "expires"}},
      {"SSE-4", {"tick"}}};
  json::value rest(input);
  if (const auto found = kCircumstances.find(rule); found != kCircumstances.end())
    remove_ops(rest, found->second);
  if (rule == "TX-3") rest.get_object()["unnested"] = true;
  return std::move(rest.get_object());
}

}  // namespace

Features request_features(int percent) {
  return scaled({{"throw", 20}, {"send", 40}, {"remember", 25}, {"on_close", 25}}, percent);
}

Features thread_features(int percent) {
  return scaled({{"lock", 40, 3},
                 {"permit", 40, 3},
                 {"submit", 40, 3},
                 {"group", 45, 2},
                 {"bind", 35, 2},
                 {"set_local", 35},
                 {"handle", 30, 2}},
                percent);
}

Features pool_features(int percent) {
  return scaled({{"transaction", 90, 5},
                 {"write", 80, 2},
                 {"read", 30},
                 {"cursor", 45, 2},
                 {"fail", 50},
                 {"leak_transaction", 30},
                 {"leak_cursor", 25},
                 {"begin", 25},
                 {"abort", 20},
                 {"disconnect", 20},
                 {"poison", 25},
                 {"sleep", 10}},
                percent);
}

Features stream_features(int percent) { return scaled({{"stream", 100, 4}}, percent); }

Case draw_settings(const std::vector<Features>& groups) {
  json::array swarm;
  // The first group is what the property is about.
  for (const auto& features : groups) {
    do {
      for (const auto& feature : features) {
        if (draw::percent(feature.chance))
          swarm.insert(swarm.end(), feature.weight, json::value(feature.name));
      }
    } while (swarm.empty());
  }
  const auto has_any = [&](const Features& features) {
    return std::ranges::any_of(
        features, [&](const Feature& each) { return std::ranges::count(swarm, json::value(each.name)); });
  };
  Case made{{"size", draw::percent(8) ? draw::between(4, 6) : draw::pick({1, 1, 2, 2, 3})},
            {"order", draw::between(1, 6)}};
  if (has_any(pool_features())) made["pool"] = true;
  if (made.contains("pool") && draw::percent(25)) made["acquire_timeout"] = true;
  if (made.contains("pool") && draw::percent(30)) made["unreached_timeout"] = true;
  if (has_any({{"bind", 0}, {"set_local", 0}})) made["locals"] = true;
  for (const auto* hook : {"on_request", "on_complete"}) {
    if (draw::percent(7)) made[hook] = ProgramDraw(swarm).ops(2, {});
  }
  made["swarm"] = std::move(swarm);
  return made;
}

std::vector<CommandKind> command_kinds() {
  const auto has_pool = [](const ModelState& state) {
    return state.present > 0 && state.settings->contains("pool");
  };
  const auto has_timeouts = [](const ModelState& state) {
    return state.present > 1 && (state.settings->contains("acquire_timeout") || has_feature(state, "permit"));
  };
  const auto departure = [](const ModelState& state) {
    auto command = nth("depart")(state);
    command["reset"] = draw::percent(50);
    return command;
  };
  // Users leave at times that the model does not know, so `present` only ever grows.
  return {{"arrive", 14, always, draw_arrival, count_arrivals},
          {"open", 8, someone_is_present, nth("open"), changes_nothing},
          {"open_all", 2, someone_is_present, plain("open_all"), changes_nothing},
          {"depart", 4, someone_is_present, departure, changes_nothing},
          {"audit", 2, someone_is_present, plain("audit"), changes_nothing},
          {"expire", 3, has_timeouts, plain("expire"), changes_nothing},
          {"kill", 3, has_pool, nth("kill"), changes_nothing},
          {"kill_idle", 1, has_pool, plain("kill_idle"), changes_nothing}};
}

std::vector<CommandKind> crowd_command_kinds() {
  const auto crowd = [](const ModelState& state) {
    auto command = draw_arrival(state);
    command["arrive"] = draw::pick({4, 8, 8, 40});
    command["rounds"] = draw::between(20, 80) / number_at(command, "arrive") + 1;
    return command;
  };
  return {{"arrive", 1, always, crowd, count_arrivals}};
}

Property property_of(std::string_view name, RuleIds rules, int cases, std::function<Case()> draw_settings,
                     std::vector<CommandKind> kinds) {
  constexpr int kMostCommands = 18;
  return {.name = name,
          .rules = std::move(rules),
          .cases = cases,
          .generator = generator_of({std::move(draw_settings), "commands", kMostCommands, std::move(kinds)}),
          .run = run,
          .shrink = shrink,
          .without = without};
}

}  // namespace eleventh::conformance::workload
