#include "conformance/profiles/workload/program.h"

#include <algorithm>
#include <utility>

#include "conformance/engine/features.h"
#include "conformance/profiles/shared/pool_fixture.h"
#include "conformance/profiles/workload/statements.h"

namespace eleventh::conformance::workload {
namespace {

// Each level of ops is three or six of JSON, which adapters read only 64 deep.
constexpr int kDeepestBody = 5;

bool has_op(const json::value& node, std::string_view name) {
  const auto holds = [&](const json::value& inner) { return has_op(inner, name); };
  if (const auto* list = node.if_array()) return std::ranges::any_of(*list, holds);
  const auto* object = node.if_object();
  return object != nullptr &&
         (text_at(*object, "op") == name ||
          std::ranges::any_of(*object, [&](const auto& member) { return holds(member.value()); }));
}

}  // namespace

Settings::Settings(const Case& input, Trial& trial)
    : size(count_at(input, "size", 8)),
      has_pool(flag_at(input, "pool") && trial.declares("pool")),
      acquire_timeout(flag_at(input, "acquire_timeout")
                          ? at_least(trial, flag_at(input, "slow_logins") ? 1000 : 80)
                          : Duration(flag_at(input, "unreached_timeout") ? kUnreachedMs : 0)),
      slow_logins(flag_at(input, "slow_logins")),
      has_threads(trial.declares("threads")),
      waiters_give_up(flag_at(input, "waiters_give_up")),
      inspects_sessions(flag_at(input, "inspects_sessions")) {}

Compiler::Compiler(const Case& input, const Settings& settings, Trial& trial)
    : input_(input), settings_(settings), trial_(trial) {
  for (int left = count_at(input, "order", 6) - 1; left > 0; --left) std::ranges::next_permutation(ranks_);
}

json::object Compiler::block(const std::string& name, const json::object& program, bool gates) {
  gates_ = gates;
  sent_ = leaked_ = leaked_cursor_ = false;
  Objects items;
  const auto stage = [&](std::string_view key, Stage which) {
    return stage_step(name + "-" + std::string(key), list_at(program, key), which);
  };
  const auto add_hook = [&](std::string_view kind, Stage which) {
    if (!trial_.lacks(kind) && (program.contains(kind) || which == Stage::kAfter))
      items.emplace_back(stage(kind, which))["kind"] = kind;
  };
  add_hook("before", Stage::kBefore);
  auto work = stage("route", Stage::kWork);
  work["kind"] = "route";
  work["path"] = "/go";
  work["methods"] = {"GET", "POST"};
  if (program.contains("executor") && trial_.declares("executors")) {
    auto executor = stage("executor", Stage::kExecutor);
    if (program.contains("on_cancel") && !trial_.lacks("cancel")) {
      auto& actions = executor["actions"].as_array();
      actions.insert(actions.begin(), action("cancel"));
      executor["on_cancel"] = stage("on_cancel", Stage::kOnCancel);
    }
    work["executors"] = array_of({std::move(executor)});
  }
  items.push_back(std::move(work));
  add_hook("error", Stage::kError);
  add_hook("after", Stage::kAfter);
  // Hooks go first, as it is only a should that one behind a route covers it.
  std::ranges::stable_partition(items, [](const auto& item) { return text_at(item, "kind") != "route"; });
  return {{"kind", "block"}, {"path", "/" + name}, {"items", array_of(std::move(items))}};
}

// They run in every request, the suite's own probes too, so they wait at no gate.
Objects Compiler::outermost_hooks() {
  Objects hooks;
  gates_ = false;
  sent_ = true;
  leaked_cursor_ = has_op(input_, "leak_cursor");
  leaked_ = leaked_cursor_ || has_op(input_, "leak_transaction");
  for (const auto& [kind, stage] :
       {std::pair("on_request", Stage::kOnRequest), {"on_complete", Stage::kOnComplete}}) {
    if (!trial_.lacks(kind) && (input_.contains(kind) || stage == Stage::kOnComplete))
      hooks.emplace_back(stage_step(kind, list_at(input_, kind), stage))["kind"] = kind;
  }
  return hooks;
}

json::object Compiler::stage_step(std::string_view id, const json::array& ops, Stage stage) {
  return step(id, compile(ops, {stage}));
}

Objects Compiler::compile(const json::array& ops, const Scope& scope) {
  Objects actions;
  const bool can_catch = (settings_.has_threads || trial_.declares("pool")) && !trial_.lacks("try");
  const auto read_locals = [&] {
    if (!flag_at(input_, "locals") || !settings_.has_threads) return;
    for (const auto* read : {"read_local", "read_scoped"}) {
      if (!trial_.lacks(read)) actions.push_back(action(read, {{"name", next_id(read)}}));
    }
  };
  if (!ops.empty()) read_locals();
  for (const auto& each : ops) {
    const auto& op = each.as_object();
    auto compiled = compile_op(op, scope);
    if (!compiled || !is_available(*compiled)) {
      std::ranges::move(compile(list_at(op, "body"), scope), std::back_inserter(actions));
      continue;
    }
    // Only a step of its own shows that a leak has got its slot.
    if ((flag_at(op, "caught") && can_catch) || text_at(*compiled, "do").starts_with("leak"))
      compiled = around("try", step(next_id("try"), {std::move(*compiled)}));
    actions.push_back(std::move(*compiled));
    read_locals();
  }
  return actions;
}

bool Compiler::is_available(const json::value& action) {
  return std::ranges::none_of(trial_.environment().hello().absent,
                              [&](const auto& feature) { return uses_feature(action, feature); });
}

json::object Compiler::body_of(const json::object& op, Scope scope) {
  const auto id = next_id(op.contains("op") ? text_at(op, "op") : "task");
  if (++scope.depth > kDeepestBody) return step(id);
  auto actions = compile(list_at(op, "body"), scope);
  if (flag_at(op, "throws"))
    actions.push_back(*request_op({{"op", "throw"}, {"status", flag_at(op, "status")}}, scope));
  return step(id, std::move(actions));
}

int Compiler::rank_held(const Scope& scope) const {
  return leaked_ ? std::max(scope.rank, rank_of(Resource::kPool)) : scope.rank;
}

std::optional<json::object> Compiler::compile_op(const json::object& op, const Scope& scope) {
  auto compiled = request_op(op, scope);
  if (!compiled && settings_.has_threads) compiled = thread_op(op, scope);
  if (!compiled && settings_.has_pool) compiled = database_op(op, scope);
  if (!compiled && trial_.declares("sse")) compiled = stream_op(op, scope);
  return compiled;
}

std::optional<json::object> Compiler::request_op(const json::object& op, Scope scope) {
  const auto name = text_at(op, "op");
  if (name == "wait" && gates_) return wait_at(next_id("gate"));
  if (name == "throw") {
    auto thrown = throw_error();
    if (flag_at(op, "status") && !trial_.lacks("throw.status")) thrown["status"] = 409;
    return thrown;
  }
  if (scope.in_task || scope.stage == Stage::kClose) return std::nullopt;
  if (name == "remember") return action("remember");
  if (name == "read_stopping") return action("read_stopping", {{"name", next_id("stopping")}});
  if (name == "send" && scope.stage != Stage::kOnRequest && scope.stage < Stage::kAfter && !scope.in_stream) {
    const bool may_be_second = std::exchange(sent_, true);
    auto send = action("send", {{"status", 200}, {"body", next_id("sent")}});
    if (flag_at(op, "large") && gates_ && !may_be_second) send["pad"] = kMoreThanSocketsBuffer;
    return send;
  }
  if (name == "on_close") {
    // What the request leaks, even later on, may be returned before its close task or after.
    const bool leaks = has_op(input_, "leak_transaction") || has_op(input_, "leak_cursor");
    return around("on_close", body_of(op, {.stage = Stage::kClose,
                                           .rank = leaks ? rank_of(Resource::kPool) : -1,
                                           .no_database = leaks,
                                           .depth = scope.depth}));
  }
  return std::nullopt;
}

std::optional<json::object> Compiler::thread_op(const json::object& op, Scope scope) {
  const auto name = text_at(op, "op");
  const auto take = [&](Resource resource, json::object fields = {}) {
    used_.insert(resource);
    scope.rank = std::max(scope.rank, rank_of(resource));
    return around(name, body_of(op, scope), std::move(fields));
  };
  const auto value = [&](std::string_view kind) {
    return flag_at(op, "same") ? std::string(kind) : next_id(kind);
  };
  if (name == "set_local") return action(name, {{"value", value("local")}});
  if (name == "bind") return around(name, body_of(op, scope), {{"value", value("scoped")}});
  if (name == "handle") {
    const auto id = next_id("exception");
    return around(name, body_of(op, scope), {{"message", id}, {"name", id}});
  }
  if (name == "lock" && (scope.has_lock || rank_held(scope) < rank_of(Resource::kLock))) {
    scope.has_lock = true;
    return take(Resource::kLock);
  }
  if (name == "permit") {
    // A wait that soon ends cannot deadlock.
    constexpr int kBriefMs = 5;
    const bool in_order = rank_held(scope) < rank_of(Resource::kPermit);
    if (!op.contains("timeout_ms") && in_order) return take(Resource::kPermit);
    const int timeout = count_at(op, "timeout_ms", kUnreachedMs);
    return take(Resource::kPermit, {{"timeout_ms", in_order ? timeout : std::min(timeout, kBriefMs)}});
  }
  if (name == "submit") {
    used_.insert(Resource::kManager);
    return around(
        name,
        body_of(op, {.stage = scope.stage, .in_task = true, .no_database = true, .depth = scope.depth}));
  }
  if (name == "group" && !list_at(op, "tasks").empty()) {
    const Scope inner{.stage = scope.stage,
                      .rank = rank_held(scope),
                      .in_task = true,
                      .no_database = scope.no_database || scope.in_transaction || leaked_,
                      .depth = scope.depth};
    Objects tasks;
    for (const auto& task : list_at(op, "tasks")) tasks.push_back(body_of(task.as_object(), inner));
    return action(name, {{"steps", array_of(std::move(tasks))}});
  }
  return std::nullopt;
}

std::optional<json::object> Compiler::database_op(const json::object& op, Scope scope) {
  const auto name = text_at(op, "op");
  const bool may_borrow = scope.rank < rank_of(Resource::kPool);
  if (scope.no_database || leaked_cursor_ || !(scope.in_transaction || may_borrow)) return std::nullopt;
  const bool may_be_nested = scope.in_transaction || leaked_;
  if (name == "sql") {
    const auto kind = text_at(op, "kind");
    const auto text = statement_text(kind, settings_.table, count_at(op, "way"));
    if (!text || (may_be_nested && (kind == "begin" || kind == "abort"))) return std::nullopt;
    used_.insert(Resource::kPool);
    return pool::sql(next_id(kind), *text);
  }
  if (scope.in_task || (may_be_nested && (trial_.lacks("transaction.nested") || flag_at(input_, "unnested"))))
    return std::nullopt;
  scope.rank = std::max(scope.rank, rank_of(Resource::kPool));
  const bool may_leak = !scope.in_transaction && scope.stage != Stage::kClose &&
                        scope.stage != Stage::kOnRequest && !trial_.lacks("try");
  std::optional<json::object> compiled;
  if (name == "transaction") {
    scope.in_transaction = true;
    compiled = pool::transaction(body_of(op, scope), !flag_at(op, "rolls_back"));
  } else if (name == "cursor") {
    // Whether a statement beside an open cursor shares its slot is not laid down.
    scope.no_database = true;
    const auto kind = op.contains("kind") ? text_at(op, "kind") : "read";
    const auto text = kind == "read" ? std::string(pool::kLongQuery) : statement_text(kind, {}).value();
    compiled = around(name, body_of(op, scope), {{"name", next_id(kind)}, {"text", text}});
  } else if (name == "leak_transaction" && may_leak) {
    leaked_ = true;
    compiled = action(name);
  } else if (name == "leak_cursor" && may_leak) {
    leaked_ = leaked_cursor_ = true;
    compiled = action(name, {{"text", pool::kLongQuery}});
  }
  if (compiled) used_.insert(Resource::kPool);
  return compiled;
}

std::optional<json::object> Compiler::stream_op(const json::object& op, Scope scope) {
  constexpr int kTickMs = 5;
  const auto name = text_at(op, "op");
  if (name == "stream") {
    const bool nested = scope.depth > 0 || scope.stage != Stage::kWork || flag_at(op, "caught");
    if (sent_ || scope.in_task || scope.stage >= Stage::kAfter || (nested && trial_.lacks("stream.nested")))
      return std::nullopt;
    sent_ = scope.in_stream = true;
    json::object limits;
    if (op.contains("max_events") && !trial_.lacks("stream.max_events"))
      limits["max_events"] = count_at(op, "max_events", kEndless);
    if (op.contains("expires") && !trial_.lacks("stream.max_ms"))
      limits["max_ms"] = flag_at(op, "expires") ? trial_.timing().scaled(60).count() : kUnreachedMs;
    return around(name, body_of(op, scope), std::move(limits));
  }
  if (!scope.in_stream) return std::nullopt;
  if (name == "read_last_event_id") return action(name, {{"name", next_id("id")}});
  if (name == "tick" && gates_)
    return action("emit", {{"data", "tick"}, {"times", kEndless}, {"pause_ms", kTickMs}});
  if (name != "emit") return std::nullopt;
  std::string data;
  for (const auto& piece : list_at(op, "data")) data += piece.as_string();
  data.insert(0, std::clamp(number_at(op, "pad"), 0, 70'000), 'x');
  auto emit = action(
      name,
      {{"data", data}, {"times", op.contains("pad") ? 1 : count_at(op, "times", 300)}, {"pause_ms", 0}});
  if (op.contains("id")) emit["event_id"] = op.at("id").as_string();
  return emit;
}

}  // namespace eleventh::conformance::workload
