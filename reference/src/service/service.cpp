#include "eleventh/service/service.h"

#include <fmt/core.h>

#include <cstdio>
#include <iostream>

#include "eleventh/threads/log.h"
#include "eleventh/threads/thread_dump.h"
#include "eleventh/threads/virtual_thread.h"
#include "service/command_line.h"

namespace eleventh {
namespace {

using Beside = std::function<void(LiveServer&, const Settings&)>;

constexpr std::string_view kUsage = R"(Serves HTTP until SIGTERM or SIGINT.
Usage: {0} [--SETTING VALUE]...

Examples:
  {0} --server.port 8080
  {0} --config production.toml --db.maximum_pool_size 20
  ELEVENTH_DB_URL=postgresql:///shop {0}

Settings, each also a key in the TOML file and an ELEVENTH_ variable:
{1})";

void answer(detail::Question question, const std::string& program) {
  std::cout << (question == detail::Question::help ? fmt::format(kUsage, program, Settings::help())
                                                   : program + " (eleventh " ELEVENTH_VERSION ")\n");
}

int serve(const Settings& settings, const ServiceBuilder& build, const Beside& beside) {
  LiveServer server([&](App& app, Generation& parts) { build(app, parts, settings); }, settings.server);
  VirtualThread companion;
  if (beside) companion = VirtualThread("beside the service", [&] { beside(server, settings); });
  const int status =
      Shutdown::wait_for_signal([&] { std::cout << "listening on " + server.url() + "\n"
                                                << std::flush; });
  companion.cancel();
  return status;
}

}  // namespace

int run_service(int argc, const char* const* argv, const ServiceBuilder& build, const Beside& beside) {
  detail::outlive_readers_of_output();
  if (const detail::Question question = detail::question_in(argc, argv); question != detail::Question::none) {
    answer(question, std::filesystem::path(argv[0]).filename());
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
    flush_log();
    std::fflush(nullptr);
    std::_Exit(status);
  }
  return status;
}

}  // namespace eleventh
