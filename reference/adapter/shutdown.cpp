// The profile `shutdown`: a server of the app's own, registered with the process's Shutdown as any would be.

#include <list>

#include "eleventh/http/server.h"
#include "eleventh/threads/virtual_thread.h"
#include "reference/adapter/script.h"

namespace eleventh::adapter {
namespace {

struct Service {
  explicit Service(Script& script)
      : settings(script.spec().at("shutdown").as_object()),
        server([&script](Exchange& exchange) { script.serve(exchange); },
               {.port = 0,
                .grace = milliseconds_at(settings, "grace_ms"),
                .drain = milliseconds_at(settings, "drain_ms")}) {
    for (const json::value& part : settings.at("parts").as_array()) {
      parts.emplace_back(nullptr, text_at(part.as_object(), "id"),
                         [&script, &part] { Frame{script}.run(part.as_object()); });
    }
  }

  const json::object& settings;
  Server server;
  std::list<ShutdownEntry> parts;
  std::vector<VirtualThread> stoppers;
};

}  // namespace

void add_shutdown(Dialect& dialect) {
  dialect.profiles.emplace_back("shutdown");
  dialect.setups.emplace_back([](Script& script, json::object& reply) {
    if (script.spec().contains("shutdown")) reply["port"] = script.part<Service>().server.port();
  });
  dialect.actions["read_stopping"] = [](const json::object& action, const Frame& frame) {
    frame.report(action, frame.exchange->server_stopping());
  };
  dialect.messages["stop"] = [](const json::object&, Script& script) {
    script.part<Service>().stoppers.emplace_back([&script] {
      const std::vector<std::string> failed = Shutdown::global().run();
      script.trace().record("", "stopped", "", {{"failed", json::array(failed.begin(), failed.end())}});
    });
    return json::object();
  };
}

}  // namespace eleventh::adapter
