#include <CLI/CLI.hpp>

#include "bench/service/service.h"
#include "eleventh/http/server.h"

int main(int argc, char** argv) {
  using namespace eleventh;
  ServerOptions server_options;
  PoolOptions pool_options;
  size_t routes = 500;
  std::string folder;
  CLI::App program("The service that the caps and wide benchmarks load.");
  program.add_option("--port", server_options.port);
  program.add_option("--database", pool_options.url)->required();
  program.add_option("--pool-size", pool_options.size);
  program.add_option("--platform-threads", server_options.platform_threads);
  program.add_option("--routes", routes);
  program.add_option("--folder", folder);
  program.add_flag("--access-log", server_options.access_log);
  CLI11_PARSE(program, argc, argv);

  Pool pool(pool_options);
  App app;
  app.get("/health", [](Exchange& x) { x.send("ok"); });
  bench::define_orders(app, routes);
  bench::define_bodies(app);
  bench::define_exceptions(app);
  bench::define_database(app, pool);
  bench::define_notifications(app, pool);
  bench::define_forms(app);
  bench::define_files(app, folder);
  bench::define_cookies(app);
  bench::define_relay(app, server_options.port);
  bench::define_fan_out(app);
  bench::define_observed_caps(app, pool);
  const Server server(app, server_options);
  return Shutdown::wait_for_signal();
}
