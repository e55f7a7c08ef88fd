// A service with a route for each way in which one request could harm the process.

#include <eleventh/eleventh.h>

#include <regex>
#include <thread>

using namespace eleventh;

namespace {

// Returns something that depends on all of the buffer.
[[gnu::noinline]] size_t use_stack() {
  std::array<volatile char, 6UL << 20> buffer;
  for (size_t i = 0; i < buffer.size(); i += 1024) buffer[i] = 1;
  return buffer.size() * buffer[0];
}

void deadlock(Exchange& /*x*/) {
  static std::mutex mutex;
  std::thread([] { mutex.lock(); }).join();
  log(LogLevel::info, "about to deadlock");
  mutex.lock();
}

void build(App& app, Generation& parts, const Settings& settings) {
  Pool& pool = parts.make<Pool>(settings.db);
  app.get("/health", [](Exchange& x) { x.send("ok"); });
  app.get("/match/{text}", [](Exchange& x) {
    x.send(std::regex_match(x.request().variable("text"), std::regex("[a-z0-9 ]+")) ? "yes" : "no");
  });
  app.get("/deep", [](Exchange& x) {
    x.events([](EventStream& stream) {
      stream.send(std::to_string(use_stack()));
      Event().wait();
    });
  });
  app.get("/chatter/{n}",
          [](Exchange& x) { log(LogLevel::info, x.request().variable("n") + std::string(50'000, 'x')); });
  app.get("/deadlock", deadlock);
  app.get("/sql", [&pool](Exchange& x) {
    Transaction transaction = pool.begin();
    log(LogLevel::info, "began");
    if (x.request().query("hold")) x.request().body();
    pool.query(x.request().query("text").value_or("select"));
    transaction.commit();
  });
  app.get("/write-twice", [&pool](Exchange& x) {
    pool.query("insert into notes values (1)");
    log(LogLevel::info, "wrote once");
    x.request().body();
    pool.query("insert into notes values (2)");
  });
  mount_metrics(app);
}

}  // namespace

int main(int argc, char** argv) { return run_service(argc, argv, build); }
