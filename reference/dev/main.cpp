// Serves an app from its shared library, and swaps it whenever that is rebuilt.

#include <iostream>

#include "eleventh/threads/log.h"
#include "eleventh/threads/offload.h"
#include "reference/dev/app_library.h"
#include "reference/src/service/command_line.h"

namespace {

using namespace eleventh;

constexpr const char* kUsage =
    R"(Serves an app from its shared library, and swaps it whenever that is rebuilt.
Usage: eleventh-dev LIBRARY [--SETTING VALUE]...

Examples:
  eleventh-dev build/libshop.so
  eleventh-dev build/libshop.so --server.port 8080 --db.url postgresql:///shop

Settings:
)";

[[noreturn]] void follow_rebuilds(dev::AppLibrary& library, LiveServer& server, const Settings& settings) {
  while (true) {
    library.await_rebuild();
    try {
      const ServiceBuilder build = offload([&] { return library.load(); });
      server.reload([build, &settings](App& app, Generation& parts) { build(app, parts, settings); });
      log(LogLevel::info, "reloaded");
    } catch (...) {
      log(LogLevel::error, "keeping the old app: " + describe());
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view first = argc > 1 ? argv[1] : "";
  if (first == dev::AppLibrary::kTrialFlag && argc == 3) return dev::AppLibrary::run_trial(argv[2]);
  detail::outlive_readers_of_output();
  const detail::Question question = detail::question_in(argc, argv);
  if (question == detail::Question::version) {
    std::cout << "eleventh-dev " ELEVENTH_VERSION "\n";
    return 0;
  }
  if (const bool asked = question == detail::Question::help;
      asked || first.empty() || first.starts_with('-')) {
    (asked ? std::cout : std::cerr) << kUsage << Settings::help();
    return asked ? 0 : 2;
  }
  dev::AppLibrary library(first);
  ServiceBuilder original;
  const auto build = [&](App& app, Generation& parts, const Settings& settings) {
    if (!original) original = library.load();
    original(app, parts, settings);
  };
  return run_service(argc - 1, argv + 1, build, [&](LiveServer& server, const Settings& settings) {
    follow_rebuilds(library, server, settings);
  });
}
