#include <functional>
#include <list>
#include <memory>
#include <string>

#include "bench/caps/gauge.h"
#include "bench/service/service.h"
#include "eleventh/http/websocket.h"
#include "eleventh/threads/mutex.h"
#include "eleventh/threads/this_thread.h"

namespace eleventh::bench {
namespace {

constexpr size_t kLargestDownload = 10'000'000;

size_t number(const Exchange& x, std::string_view name) {
  return x.request().query<size_t>(name).value_or(0);
}

// Each frame has a destructor to run, as real ones do.
[[gnu::noinline]] void throw_from(size_t depth, Gauge& frames) {
  const Gauge::Inside frame(frames);
  if (depth == 1) throw StatusError(409, "conflict");
  if (depth > 1) throw_from(depth - 1, frames);
}

// The publisher writes to each subscriber in turn.
class Hub {
 public:
  using Send = std::function<void(std::string_view)>;

  // `send` gets a greeting, and then every message for as long as this lives.
  class Subscription {
   public:
    Subscription(Hub& hub, Send send) : hub_(hub) {
      const std::lock_guard lock(hub.mutex_);
      send("hello");
      place_ = hub.subscribers_.insert(hub.subscribers_.end(), std::move(send));
    }
    ~Subscription() {
      const std::lock_guard lock(hub_.mutex_);
      hub_.subscribers_.erase(place_);
    }
    Subscription(const Subscription&) = delete;
    Subscription& operator=(const Subscription&) = delete;

   private:
    Hub& hub_;
    std::list<Send>::iterator place_;
  };

  void publish(std::string_view message) {
    const std::lock_guard lock(mutex_);
    for (const Send& send : subscribers_) send(message);
  }

 private:
  Mutex mutex_;
  std::list<Send> subscribers_;
};

}  // namespace

void define_bodies(App& app) {
  app.post("/upload", [](Exchange& x) { x.send(std::to_string(x.request().body().size())); });
  app.get("/download", [filler = std::string(kLargestDownload, 'x')](Exchange& x) {
    x.send(std::string_view(filler).substr(0, number(x, "bytes")));
  });
}

void define_exceptions(App& app) {
  app.block("/throw", [](Block& block) {
    block.error([](Exchange& x, const std::exception&) { x.send(200, "caught"); });
    block.get("/", [](Exchange& x) {
      Gauge frames;
      throw_from(number(x, "depth"), frames);
    });
  });
}

void define_database(App& app, Pool& pool) {
  pool.script(R"(
    create table if not exists stock (id integer primary key, count bigint not null) with (fillfactor = 50);
    insert into stock select id, 0 from generate_series(0, 99999) id on conflict do nothing)");
  // Each request has rows of its own, so that none waits for a lock.
  app.get("/transaction", [&pool, next = std::make_shared<std::atomic<size_t>>()](Exchange& x) {
    const size_t statements = number(x, "statements");
    const size_t first = next->fetch_add(statements);
    Transaction transaction = pool.begin();
    for (size_t id = first; id < first + statements; ++id) {
      transaction.query("update stock set count = count + 1 where id = $1", id % 100'000);
    }
    transaction.commit();
    x.send("committed");
  });
  app.get("/cursor", [&pool](Exchange& x) {
    int64_t sum = 0;
    const char* sql = "select id, 'item ' || id from (select generate_series(1, $1::integer) id) ids";
    for (const Row& row : pool.cursor(sql, number(x, "rows"))) {
      sum += row.get<int64_t>(0) + static_cast<int64_t>(row.get<std::string>(1).size());
    }
    x.send(std::to_string(sum));
  });
}

void define_fan_out(App& app) {
  const auto hub = std::make_shared<Hub>();
  app.post("/publish", [hub](Exchange& x) {
    hub->publish(x.request().body());
    x.send("published");
  });
  app.get("/sse", [hub](Exchange& x) {
    x.events([&](EventStream& stream) {
      const Hub::Subscription subscription(*hub, [&](std::string_view message) { stream.send(message); });
      stream.wait();
    });
  });
  app.get("/websocket", [hub](Exchange& x) {
    x.websocket([&](WebSocket& socket) {
      const Hub::Subscription subscription(*hub, [&](std::string_view message) { socket.send(message); });
      socket.receive([](const WebSocketMessage&) {});
    });
  });
}

void define_observed_caps(App& app, Pool& pool) {
  const auto gauge = std::make_shared<Gauge>();
  const auto hold = [gauge](const Exchange& x) {
    const Gauge::Inside inside(*gauge);
    this_thread::sleep_for(std::chrono::milliseconds(number(x, "ms")));
  };
  app.get("/peak", [gauge](Exchange& x) { x.send(std::to_string(gauge->peak())); });
  app.get("/sleep", [hold](Exchange& x) {
    hold(x);
    x.send("slept");
  });
  app.get("/work", [hold, &pool](Exchange& x) {
    Transaction transaction = pool.begin();
    hold(x);
    transaction.commit();
    x.send("worked");
  });
}

}  // namespace eleventh::bench
