// A service with a route for each limit that only an app can reach.

#include <eleventh/eleventh.h>
#include <eleventh/http/json.h>

using namespace eleventh;

namespace {

// It asks the service itself. The client is static, so its connections outlive the runtime.
void fetch(Exchange& x) {
  static HttpClient client;
  const std::string port = std::to_string(x.request().variable<uint16_t>("port"));
  try {
    x.send(client.get("http://127.0.0.1:" + port + "/" + x.request().variable("route")).body);
  } catch (const std::runtime_error& error) {
    x.send(502, error.what());
  }
}

void build(App& app, Generation& /*parts*/, const Settings& /*settings*/) {
  app.post("/json", [](Exchange& x) { send_json(x, read_json(x)); });
  app.get("/socket", [](Exchange& x) {
    x.websocket([](WebSocket& socket) { socket.receive([](const WebSocketMessage& /*message*/) {}); });
  });
  app.get("/fetch/{port}/{route}", fetch);
  app.get("/small", [](Exchange& x) { x.send("small"); });
  app.get("/long-head", [](Exchange& x) { x.response().header("X", std::string(1 << 20, 'x')); });
  app.get("/endless", [](Exchange& x) {
    x.stream([](BodyWriter& out) {
      while (true) out.write(std::string(65536, 'x'));
    });
  });
}

}  // namespace

int main(int argc, char** argv) { return run_service(argc, argv, build); }
