#include "reference/program/serve.h"

#include <csignal>
#include <iostream>
#include <optional>

#include "eleventh/eleventh.h"
#include "support/postgres.h"

namespace eleventh::program {
namespace {

using namespace std::chrono_literals;

constexpr int kRows = 10'000;

// The lock lets several copies start at once.
constexpr const char* kSchema = R"(
  select pg_advisory_xact_lock(hashtext('eleventh_reference'));
  create schema if not exists eleventh_reference;
  create table if not exists eleventh_reference.items (id integer primary key, name text not null);
  insert into eleventh_reference.items select id, 'item ' || id from generate_series(1, 10000) id
    on conflict do nothing)";

std::string next_item(Pool& pool) {
  thread_local int id = 0;
  id = (id + 7919) % kRows;
  return pool.query("select name from eleventh_reference.items where id = $1", id + 1)
      .one()
      .get<std::string>(0);
}

Duration requested_time(const Exchange& x) {
  return std::chrono::milliseconds(x.request().query<uint32_t>("ms").value_or(0));
}

void stream_items(Exchange& x, Pool& pool) {
  x.events([&](EventStream& stream) {
    do {
      stream.send(next_item(pool));
    } while (stream.wait(1s));
  });
}

void define_routes(App& app, Pool& pool) {
  app.get("/health", [](Exchange& x) { x.server_stopping() ? x.send(503, "stopping") : x.send("ok"); });
  app.get("/plaintext", [](Exchange& x) { x.send("Hello, World!"); });
  app.get("/db", [&](Exchange& x) { x.send(next_item(pool)); });
  app.get("/sleep", [](Exchange& x) {
    this_thread::sleep_for(requested_time(x));
    x.send("slept");
  });
  app.get("/work", [&](Exchange& x) {
    Transaction transaction = pool.begin();
    transaction.query("select");
    this_thread::sleep_for(requested_time(x));
    transaction.commit();
    x.send("worked");
  });

  // The trap: the transaction keeps its connection for as long as the stream lasts.
  app.get("/events", [&](Exchange& x) {
    const Transaction transaction = pool.begin();
    stream_items(x, pool);
  });
  // The fix: each event borrows a connection and gives it back.
  app.get("/events-safe", [&](Exchange& x) { stream_items(x, pool); });
  app.get("/idle", [](Exchange& x) {
    x.events([](EventStream& stream) {
      stream.send("hello");
      stream.wait();
    });
  });
}

}  // namespace

int serve(ServeOptions options) {
  std::signal(SIGPIPE, SIG_IGN);  // The service outlives a reader of its output, such as head -1.
  const Runtime runtime(options.runtime);
  std::optional<support::ThrowawayPostgres> throwaway;
  if (options.pool.url.empty()) {
    const std::string room = "max_connections=" + std::to_string(options.pool.size + 20);
    options.pool.url = throwaway.emplace(std::vector{room}).url();
  }
  Pool pool(options.pool);
  pool.script(kSchema);
  App app;
  define_routes(app, pool);
  const Server server(app, options.server);
  return Shutdown::wait_for_signal([&] {
    std::cout << "listening on " << server.url() << '\n' << std::flush;
  });
}

}  // namespace eleventh::program
