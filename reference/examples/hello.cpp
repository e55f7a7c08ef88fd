#include <eleventh/eleventh.h>

using namespace eleventh;

int main() {
  Pool pool({});  // PGHOST, PGUSER and the rest say where.
  App app;
  app.before([](Exchange& x) {
    if (!x.request().header("Authorization")) x.send(401, "Who is asking?\n");
  });
  app.get("/hello/{name}", [&](Exchange& x) {
    Row row = pool.query("select initcap($1)", x.request().variable("name")).one();
    x.send("Hello, " + row.get<std::string>(0) + "!\n");
  });
  Server server(app);  // 127.0.0.1:9000
  return Shutdown::wait_for_signal();
}
