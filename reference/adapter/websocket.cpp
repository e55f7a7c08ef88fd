// The profile `websocket`.

#include "reference/adapter/websocket.h"

#include "eleventh/http/websocket.h"
#include "reference/adapter/steps.h"

namespace eleventh::adapter {

void add_websocket(Dialect& dialect) {
  dialect.profiles.emplace_back("websocket");
  dialect.items["websocket"] = [](const json::object& item, Block& block, Script& script) {
    block.get(text_at(item, "path"), [&script](Exchange& exchange) {
      const Frame frame{script, script.frame_of(exchange).request};
      exchange.websocket([&](WebSocket& socket) {
        socket.receive([&](const WebSocketMessage& message) {
          script.part<SocketPlan>().handle(frame, step_named(script, "steps", message.data));
        });
      });
    });
  };
  dialect.actions["recall"] = [](const json::object& action, const Frame& frame) {
    const auto* state = Context::current().get<Remembered>();
    frame.report(action, json::string(state != nullptr ? state->request : ""));
  };
}

}  // namespace eleventh::adapter
