// The profile `reload`. Its process serves one app and is then killed, so leaked jobs need no end.

#include "reference/adapter/reload.h"

#include <pthread.h>

#include <thread>

#include "reference/adapter/steps.h"

namespace eleventh::adapter {
namespace {

void start_job(const json::object& action, const Frame& frame) {
  const std::string name = text_at(action.at("step").as_object(), "id");
  const auto stop = std::make_shared<Event>();
  const auto repeat = [&action, frame, stop] {
    do {
      frame.run_inner(action);
    } while (!stop->wait_for(milliseconds_at(action, "pause_ms")));
  };
  if (action.at("registered").as_bool()) {
    frame.script.part<Versions>().shutdown.add(name, [stop, thread = VirtualThread(name, repeat)]() mutable {
      stop->set();
      thread.join();
    });
  } else if (action.at("platform").as_bool()) {
    std::thread thread(repeat);
    pthread_setname_np(thread.native_handle(), name.c_str());
    thread.detach();
  } else {
    spawn(name, repeat);
  }
}

}  // namespace

AppBuilder Versions::builder(const std::string& id) {
  return [this, id](App& app, Generation&) {
    Frame{script}.run(step_named(script, "reload", id));
    app.get("/version", [id](Exchange& exchange) { exchange.send(id); });
  };
}

void Versions::report(const std::string& id, const std::vector<std::string>& left_running) {
  json::object fields;
  fields["left_running"] = json::array(left_running.begin(), left_running.end());
  script.trace().record("", "reloaded", id, std::move(fields));
}

void add_reload(Dialect& dialect) {
  dialect.profiles.emplace_back("reload");
  dialect.setups.emplace_back([](Script& script, json::object& reply) {
    if (!script.spec().contains("reload")) return;
    auto& versions = script.part<Versions>();
    const std::string first = text_at(script.spec().at("reload").at(0).as_object(), "id");
    versions.server.emplace(versions.builder(first),
                            ServerOptions{.port = 0, .shutdown = &versions.shutdown});
    reply["port"] = versions.server->port();
  });
  dialect.actions["repeat"] = start_job;
  dialect.actions["register"] = [](const json::object& action, const Frame& frame) {
    frame.script.part<Versions>().shutdown.add(text_at(action.at("step").as_object(), "id"),
                                               [&action, frame] { frame.run_inner(action); });
  };
  dialect.messages["reload"] = [](const json::object& message, Script& script) {
    auto& versions = script.part<Versions>();
    versions.reloaders.emplace_back([&versions, id = text_at(message, "to")] {
      versions.report(id, versions.server->reload(versions.builder(id)).left_running);
    });
    return json::object();
  };
}

}  // namespace eleventh::adapter
