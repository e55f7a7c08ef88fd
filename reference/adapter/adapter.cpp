#include "reference/adapter/adapter.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <cstdio>
#include <mutex>

#include "eleventh/http/server.h"
#include "eleventh/threads/log.h"
#include "eleventh/threads/virtual_thread.h"
#include "reference/adapter/script.h"

namespace eleventh::adapter {
namespace {

// Two servers, so that control messages are answered whatever an app does to its own. Neither is registered
// with the global Shutdown, which is under test.
class Adapter {
 public:
  Adapter(const AdapterOptions& options, const Dialect& dialect)
      : dialect_(dialect),
        script_(std::make_shared<Script>(dialect, json::object())),
        apps_([this](Exchange& exchange) { script()->serve(exchange); },
              {.port = 0, .platform_threads = options.platform_threads, .shutdown = &shutdown_}),
        control_(routes(), {.port = options.port, .shutdown = &shutdown_}) {}
  ~Adapter() { script()->trace().retire(); }
  Adapter(const Adapter&) = delete;
  Adapter& operator=(const Adapter&) = delete;

  std::string hello() const {
    return json::serialize(
        json::object{{"protocol", 1},
                     {"port", control_.port()},
                     {"name", "eleventh " ELEVENTH_VERSION},
                     {"profiles", json::array(dialect_.profiles.begin(), dialect_.profiles.end())}});
  }

 private:
  const App& routes() {
    routes_.post("/_suite/{verb}", [this](Exchange& exchange) {
      json::value message = json::parse(exchange.request().body(), {}, {.max_depth = 64});
      exchange.send(answer(exchange.request().variable("verb"), std::move(message.as_object())));
    });
    routes_.error(
        [](Exchange& exchange, const std::exception& error) { exchange.response().body(error.what()); });
    return routes_;
  }

  std::string answer(const std::string& verb, json::object message) {
    if (verb == "hello") return hello();
    if (verb == "app") return json::serialize(install(std::move(message)));
    if (verb == "events")
      return script()->trace().read(number_at(message, "from"), milliseconds_at(message, "wait_ms"));
    const auto known = dialect_.messages.find(verb);
    if (known == dialect_.messages.end()) throw StatusError(404, "no such control message");
    return json::serialize(known->second(message, *script()));
  }

  json::object install(json::object spec) {
    auto next = std::make_shared<Script>(dialect_, std::move(spec));
    json::object reply{{"port", apps_.port()}};
    for (const auto& setup : dialect_.setups) setup(*next, reply);
    std::unique_lock lock(mutex_);
    std::shared_ptr<Script> old = std::exchange(script_, std::move(next));
    lock.unlock();
    old->trace().retire();
    // Its parts may take a while to end, and the suite does not wait for that.
    if (old->has_parts()) spawn("retire", [retired = std::move(old)]() mutable { retired.reset(); });
    return reply;
  }

  std::shared_ptr<Script> script() {
    const std::lock_guard lock(mutex_);
    return script_;
  }

  const Dialect& dialect_;
  std::mutex mutex_;
  std::shared_ptr<Script> script_;
  Shutdown shutdown_;
  App routes_;
  Server apps_;
  Server control_;
};

}  // namespace

int run_adapter(const AdapterOptions& options) { return run_adapter(options, reference_dialect()); }

int run_adapter(const AdapterOptions& options, const Dialect& dialect) {
  // The suite's apps fail on purpose, thousands of times a second.
  set_log_sink([](LogLevel, std::string_view) {});
  Shutdown::global();  // From here on, SIGTERM stops what is registered.
  const Adapter adapter(options, dialect);
  return Shutdown::wait_for_signal([&] {
    std::puts(adapter.hello().c_str());
    std::fflush(stdout);
  });
}

}  // namespace eleventh::adapter
