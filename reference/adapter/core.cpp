// The profiles `core` and `executors`.

#include <atomic>

#include "reference/adapter/script.h"

namespace eleventh::adapter {
namespace {

class Scripted final : public Executor {
 public:
  Scripted(Script& script, const json::object& step) : script_(script), step_(step) {}

  using Executor::cancel;

  void execute(Exchange& exchange) override {
    Frame frame = script_.frame_of(exchange);
    frame.executor = this;
    frame.instance = serial_;
    frame.run(step_);
  }

  void on_cancel(Exchange& exchange) override {
    if (const auto* step = step_.if_contains("on_cancel")) script_.frame_of(exchange).run(step->as_object());
  }

 private:
  static inline std::atomic<uint64_t> made_ = 0;
  Script& script_;
  const json::object& step_;
  uint64_t serial_ = ++made_;
};

void add_route(const json::object& item, Block& block, Script& script) {
  for (const json::value& method : item.at("methods").as_array()) {
    Route& route = block.route(method.as_string(), text_at(item, "path"), script.handler_of(item));
    if (!item.contains("executors")) continue;
    for (const json::value& step : item.at("executors").as_array()) {
      route.then<Scripted>(std::ref(script), std::cref(step.as_object()));
    }
  }
}

void add_items(Dialect& dialect) {
  using Item = const json::object&;
  auto& items = dialect.items;
  items["route"] = add_route;
  items["block"] = [](Item item, Block& block, Script& script) {
    script.build(item.at("items").as_array(), block.block(text_at(item, "path")));
  };
  items["on_request"] = [](Item item, Block&, Script& script) {
    script.app().on_request(script.handler_of(item));
  };
  items["on_complete"] = [](Item item, Block&, Script& script) {
    script.app().on_complete(script.handler_of(item));
  };
  items["before"] = [](Item item, Block& block, Script& script) { block.before(script.handler_of(item)); };
  items["after"] = [](Item item, Block& block, Script& script) { block.after(script.handler_of(item)); };
  items["error"] = [](Item item, Block& block, Script& script) {
    block.error(
        [hook = script.handler_of(item)](Exchange& exchange, const std::exception&) { hook(exchange); });
  };
}

}  // namespace

void add_core(Dialect& dialect) {
  dialect.profiles.emplace_back("core");
  add_items(dialect);
  auto& actions = dialect.actions;
  actions["send"] = [](const json::object& action, const Frame& frame) {
    frame.exchange->send(number_at(action, "status"),
                         text_at(action, "body").append(number_at(action, "pad"), '.'));
  };
  actions["build"] = [](const json::object& action, const Frame& frame) {
    frame.exchange->response().body(text_at(action, "body"));
  };
  actions["throw"] = [](const json::object& action, const Frame&) {
    if (action.contains("status")) throw StatusError(number_at(action, "status"), text_at(action, "message"));
    throw std::runtime_error(text_at(action, "message"));
  };
  actions["try"] = [](const json::object& action, const Frame& frame) {
    try {
      frame.run_inner(action);
    } catch (const std::exception&) {
      // The step's `leave` says that it threw.
    }
  };
  actions["wait"] = [](const json::object& action, const Frame& frame) {
    frame.script.trace().wait(frame.request, text_at(action, "gate"));
  };
  actions["remember"] = [](const json::object&, const Frame& frame) {
    Context::current().set(Remembered{frame.request});
  };
  actions["on_close"] = [](const json::object& action, const Frame& frame) {
    Context::current().on_close([&action, frame] { frame.run_inner(action); });
  };
  dialect.messages["open"] = [](const json::object& message, Script& script) {
    script.trace().open(text_at(message, "request"), text_at(message, "gate"));
    return json::object();
  };
}

void add_executors(Dialect& dialect) {
  dialect.profiles.emplace_back("executors");
  dialect.actions["add_executor"] = [](const json::object& action, const Frame& frame) {
    frame.exchange->add_executor<Scripted>(frame.script, action.at("step").as_object());
  };
  dialect.actions["cancel"] = [](const json::object&, const Frame& frame) {
    if (frame.executor == nullptr) throw std::logic_error("only an executor can cancel");
    static_cast<Scripted*>(frame.executor)->cancel();
  };
}

}  // namespace eleventh::adapter
