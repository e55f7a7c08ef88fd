#include "eleventh/service/service.h"

#include <fmt/core.h>

#include <cstdio>

#include "eleventh/threads/log.h"
#include "eleventh/threads/thread_dump.h"
#include "eleventh/threads/virtual_thread.h"

namespace eleventh {

namespace {

using Beside = std::function<void(LiveServer&, const Settings&)>;

int serve(const Settings& settings, const ServiceBuilder& build, const Beside& beside) {
  LiveServer server([&](App& app, Generation& parts) { build(app, parts, settings); }, settings.server);
  VirtualThread companion;
  if (beside) companion = VirtualThread("beside the service", [&] { beside(server, settings); });
  fmt::print("listening on {}\n", server.url());
  std::fflush(stdout);
  const int status = Shutdown::wait_for_signal();
  companion.cancel();
  return status;
}

}  // namespace

int run_service(int argc, const char* const* argv, const ServiceBuilder& build, const Beside& beside) {
  if (argc == 2 && std::string_view(argv[1]) == "--help") {
    fmt::print("Settings, each also a key in the TOML file and an ELEVENTH_ variable:\n{}", Settings::help());
    return 0;
  }
  std::optional<Runtime> runtime;
  int status = 0;
  try {
    const Settings settings = Settings::load(argc, argv);
    runtime.emplace(settings.threads);
    status = serve(settings, build, beside);
  } catch (const std::exception& error) {
    log(LogLevel::error, std::string("cannot start: ") + error.what());
    status = dynamic_cast<const SettingsError*>(&error) != nullptr ? 2 : 1;
  }
  // The runtime would wait for ever for threads that the app left running, which the log has named.
  if (runtime && !snapshot_threads().threads.empty()) {
    std::fflush(nullptr);
    std::_Exit(status);
  }
  return status;
}

}  // namespace eleventh
