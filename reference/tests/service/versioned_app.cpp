// Built twice, for the test of eleventh-dev.

#include <eleventh/service/service.h>
#include <eleventh/threads/log.h>

using namespace eleventh;

void eleventh_app(App& app, Generation& /*parts*/, const Settings& /*settings*/) {
  Shutdown::global().add("worker", [] { log(LogLevel::info, "stopped " APP_VERSION); });
  app.get("/", [](Exchange& /*exchange*/) { Exchange::current().send(APP_VERSION); });
}
