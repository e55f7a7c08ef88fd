// Built twice, for the test of eleventh-dev.

#include <eleventh/eleventh.h>

using namespace eleventh;

void eleventh_app(App& app, Generation& parts, const Settings& settings) {
  // The runner itself uses neither, so this loads only if it holds the whole runtime.
  parts.make<Pool>(settings.db);
  parts.make<HttpClient>();
  if (settings.app.contains("leak")) spawn("forgotten", [] { this_thread::sleep_for(kForever); });
  Shutdown::global().add("worker", [] { log(LogLevel::info, "stopped " APP_VERSION); });
  app.get("/", [](Exchange& /*exchange*/) { Exchange::current().send(APP_VERSION); });
}
