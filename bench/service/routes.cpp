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
    transaction.query("select");
    hold(x);
    transaction.commit();
    x.send("worked");
  });
}

}  // namespace eleventh::bench
