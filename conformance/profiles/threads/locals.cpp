// Several requests run one program in lockstep, each with values of its own. A case is
// {"users": N, "program": [OP...]}; an op is {"op": NAME}, with a "body" for `bind` and `handle`.

#include <fmt/format.h>

#include <utility>

#include "conformance/base/text.h"
#include "conformance/engine/deployment.h"
#include "conformance/profiles/properties.h"

namespace eleventh::conformance::threads {
namespace {

json::object op(std::string_view name) { return {{"op", name}}; }

json::array scope_program(int depth) {
  Objects program;
  for (int left = draw::between(2, 4); left > 0; --left) {
    program.push_back(op(draw::pick({"set", "pause", "pause", "task", depth < 3 ? "bind" : "set",
                                     depth < 2 ? "bind" : "set", depth < 2 ? "handle" : "set"})));
    if (const auto name = text_at(program.back(), "op"); name == "bind" || name == "handle") {
      program.back()["body"] = scope_program(depth + 1);
      program.back()["throws"] = draw::percent(40);
    }
    program.push_back(op("read"));
  }
  return array_of(std::move(program));
}

Case generate_scopes() { return {{"users", draw::sized(2, 20)}, {"program", scope_program(0)}}; }

Case generate_handlers() {
  auto program = array_of({op("pause")});
  for (int depth = draw::between(1, 3); depth > 0; --depth) {
    auto handler = op("handle");
    handler["body"] = std::move(program);
    program = array_of({handler, op("pause")});
  }
  return {{"users", draw::sized(2, 40)}, {"program", program}};
}

// Turns the program into one user's actions, and works out what each read must give.
class Script {
 public:
  struct Read {
    std::string name;
    std::string value;
    std::string_view rule;
  };

  Script(std::string user, const json::array& program) : user_(std::move(user)) {
    actions = compile(program, "");
  }

  Objects actions;
  std::vector<std::string> gates;
  std::vector<Read> reads;

 private:
  std::string next(std::string_view prefix) { return fmt::format("{}{}", prefix, ++serial_); }

  json::object read(std::string_view name, std::string_view what, const std::string& value,
                    std::string_view rule) {
    reads.push_back({next(what), value, rule});
    return action(name, {{"name", reads.back().name}});
  }

  Objects compile(const json::array& program, const std::string& scoped) {
    Objects compiled;
    for (const auto& each : program) {
      const auto& spec = each.as_object();
      const auto name = text_at(spec, "op");
      const auto value = next(user_ + ".");
      if (name == "set") {
        compiled.push_back(action("set_local", {{"value", local_ = value}}));
      } else if (name == "pause") {
        compiled.push_back(wait_at(gates.emplace_back(next("gate"))));
      } else if (name == "read") {
        compiled.push_back(read("read_local", "local", local_, "THREAD-3"));
        compiled.push_back(read("read_scoped", "scoped", scoped, "THREAD-3"));
      } else if (name == "task") {
        // It has a thread-local of its own, which neither sees nor changes its caller's.
        const auto task = step(next("task"), {read("read_local", "local", "", "THREAD-3"),
                                              action("set_local", {{"value", value}})});
        compiled.push_back(action("group", {{"steps", array_of({task})}}));
      } else if (name == "bind") {
        compiled.push_back(bind(spec, value));
      } else {
        auto body = step(next("handler"), compile(list_at(spec, "body"), scoped));
        compiled.push_back(read("handle", "exception", value, "THREAD-5"));
        compiled.back()["message"] = value;
        compiled.back()["step"] = std::move(body);
      }
    }
    return compiled;
  }

  json::object bind(const json::object& spec, const std::string& value) {
    auto body = compile(list_at(spec, "body"), value);
    if (!flag_at(spec, "throws")) {
      return around("bind", step(next("scope"), std::move(body)), {{"value", value}});
    }
    body.push_back(throw_error());
    auto bound = around("bind", step(next("scope"), std::move(body)), {{"value", value}});
    return around("try", step(next("try"), {std::move(bound)}));
  }

  std::string user_;
  std::string local_;
  int serial_ = 0;
};

void run_locals_in_lockstep(const Case& input, Trial& trial) {
  std::map<std::string, Script> scripts;
  Objects routes;
  for (int nth = 1; nth <= count_at(input, "users"); ++nth) {
    const auto user = fmt::format("u{}", nth);
    routes.push_back(
        route(user, scripts.try_emplace(user, user, list_at(input, "program")).first->second.actions));
  }
  Deployment deployment(trial, app_of(std::move(routes)));
  for (const auto& [user, script] : scripts) {
    deployment.get(user);
    Trial::assume(deployment.await(user, "enter") != nullptr);
  }
  for (const auto& gate : scripts.begin()->second.gates) {
    for (const auto& [user, script] : scripts) {
      Trial::assume(deployment.await(user, "waiting", gate) != nullptr);
    }
    trial.note("all wait at " + gate);
    for (const auto& [user, script] : scripts) {
      deployment.open(user, gate);
    }
  }
  const auto shown = [](const std::string& value) { return value.empty() ? "nothing" : excerpt(value); };
  for (const auto& [user, script] : scripts) {
    Trial::assume(deployment.await(user, "end") != nullptr);
    for (const auto& read : script.reads) {
      const auto* event = deployment.find(user, "value", read.name);
      trial.require(event != nullptr && event->value == read.value, {{read.rule}},
                    fmt::format("{}: {} is {}", user, read.name, shown(read.value)),
                    event != nullptr ? "it is " + shown(event->value) : "it is never read");
      trial.exercised(read.rule);
    }
  }
}

}  // namespace

Properties local_properties() {
  return {{"scopes", {"THREAD-3"}, 24, generate_scopes, run_locals_in_lockstep},
          {"handlers", {"THREAD-5"}, 6, generate_handlers, run_locals_in_lockstep}};
}

}  // namespace eleventh::conformance::threads
