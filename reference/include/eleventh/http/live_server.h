// A server whose app can be swapped while the process, its socket and its connections live on.
//
//   LiveServer server([](App& app, Generation& parts) {
//     Pool& pool = parts.make<Pool>(PoolOptions{});
//     app.get("/", [&pool](Exchange& x) { ... });
//   });
//   server.reload(next_version);
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "eleventh/http/server.h"
#include "eleventh/lifecycle/generation.h"

namespace eleventh {

// Defines the routes, and starts the app's parts, which add themselves to the options' Shutdown.
using AppBuilder = std::function<void(App&, Generation&)>;

// Thread-safe, but a request of this server must not call reload().
class LiveServer {
 public:
  explicit LiveServer(AppBuilder build, ServerOptions options = {});
  ~LiveServer();

  // Ends streams, drains, stops all that the old app registered, and only then builds the new one. Requests
  // wait meanwhile. If `build` throws, the old app is built again and the exception passed on. Parks.
  StopReport reload(const AppBuilder& build);

  uint16_t port() const { return server_->port(); }
  std::string url() const { return server_->url(); }

 private:
  void start(const AppBuilder& build);
  void register_stop();

  Shutdown& shutdown_;
  Shutdown unused_shutdown_;  // The server's own entry would be stopped with the first app.
  const Duration drain_limit_;
  AppBuilder builder_;
  std::optional<Generation> generation_;
  const App* app_ = nullptr;
  std::optional<Server> server_;
  std::optional<ShutdownEntry> shutdown_entry_;
  bool stopped_ = false;
};

}  // namespace eleventh
