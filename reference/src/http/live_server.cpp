#include "eleventh/http/live_server.h"

#include "eleventh/threads/log.h"
#include "http/server_core.h"

namespace eleventh {

LiveServer::LiveServer(AppBuilder build, ServerOptions options)
    : shutdown_(options.shutdown != nullptr ? *options.shutdown : Shutdown::global()),
      drain_limit_(detail::drain_limit(options)),
      builder_(std::move(build)) {
  const std::unique_lock no_stop = shutdown_.postpone();
  start(builder_);
  options.shutdown = &unused_shutdown_;
  const auto dispatch = [this](Exchange& exchange) {
    if (app_ == nullptr) return exchange.send(503, "the app failed to start\n");
    app_->dispatch(exchange);
  };
  server_.emplace(dispatch, std::move(options));
  register_stop();
}

LiveServer::~LiveServer() = default;

void LiveServer::start(const AppBuilder& build) {
  generation_.emplace(shutdown_);
  auto app = std::make_shared<App>();
  build(*app, *generation_);
  app_ = app.get();
  generation_->keep(std::move(app));
}

// After the app's parts, so that it stops before them.
void LiveServer::register_stop() {
  const auto stop = [this] {
    stopped_ = true;
    server_->stop();
  };
  shutdown_entry_.emplace(&shutdown_, "server", stop, drain_limit_);
}

StopReport LiveServer::reload(const AppBuilder& build) {
  const std::unique_lock no_stop = shutdown_.postpone();
  if (stopped_) throw std::logic_error("the server has stopped");
  StopReport report;
  std::exception_ptr failure;
  server_->pause([&] {
    shutdown_entry_.reset();
    app_ = nullptr;
    report = generation_->stop();
    try {
      start(build);
      builder_ = build;
    } catch (...) {
      failure = std::current_exception();
      run_logged("starting the old app again", [&] { start(builder_); });
    }
    register_stop();
  });
  if (failure) std::rethrow_exception(failure);
  return report;
}

}  // namespace eleventh
