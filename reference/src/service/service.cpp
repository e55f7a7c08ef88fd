#include "eleventh/service/service.h"

#include <fmt/core.h>

#include <cstdio>

#include "eleventh/threads/log.h"
#include "eleventh/threads/virtual_thread.h"

namespace eleventh {

int run_service(int argc, const char* const* argv, const ServiceBuilder& build,
                const std::function<void(LiveServer&, const Settings&)>& beside) {
  if (argc == 2 && std::string_view(argv[1]) == "--help") {
    fmt::print("Settings, each also a key in the TOML file and an ELEVENTH_ variable:\n{}", Settings::help());
    return 0;
  }
  try {
    const Settings settings = Settings::load(argc, argv);
    const Runtime runtime(settings.threads);
    LiveServer server([&](App& app, Generation& parts) { build(app, parts, settings); }, settings.server);
    VirtualThread companion;
    if (beside) companion = VirtualThread("beside the service", [&] { beside(server, settings); });
    fmt::print("listening on {}\n", server.url());
    std::fflush(stdout);
    const int status = Shutdown::wait_for_signal();
    companion.cancel();
    return status;
  } catch (const std::exception& error) {
    log(LogLevel::error, std::string("cannot start: ") + error.what());
    return dynamic_cast<const SettingsError*>(&error) != nullptr ? 2 : 1;
  }
}

}  // namespace eleventh
