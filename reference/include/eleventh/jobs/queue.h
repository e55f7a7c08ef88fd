// A durable message queue in PostgreSQL, shared by any number of processes.
//
//   Queue queue(pool, {.thread_count = {{"mail", 4}}});
//   queue.handle("mail", [](const Message& message) { send_mail(message.payload); });
//   queue.start();
//   queue.enqueue("mail", "ada@example.com");
//
// A message runs at least once: if its worker dies after the work but before the outcome is recorded, it runs
// again.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "eleventh/db/pool.h"
#include "eleventh/lifecycle/metrics.h"
#include "eleventh/lifecycle/shutdown.h"

namespace eleventh {
namespace detail {
class Workforce;
}

struct QueueOptions {
  // The messages of a type that this process runs at once: 1 if the type is not listed, and none for 0.
  std::map<std::string, size_t> thread_count;
  size_t retries = 3;                               // After the first attempt; then the message is dead.
  Duration retry_delay = std::chrono::seconds(10);  // Doubles with each retry.
  Duration max_retry_delay = std::chrono::minutes(10);
  // A message is claimed again when its worker's process has been silent this long.
  Duration stale_after = std::chrono::minutes(10);
  // How often idle workers look for delayed messages, and for those of other processes.
  Duration poll_interval = std::chrono::milliseconds(250);
  Duration drain_timeout = std::chrono::seconds(15);
  Shutdown* shutdown = nullptr;  // Null: the global one.
};

struct Message {
  int64_t id;
  std::string type;
  std::string payload;
  size_t attempt;  // From 1.
};

struct DeadMessage {
  Message message;
  std::string error;
};

struct QueueCounts {
  size_t waiting = 0;  // Due or delayed.
  size_t running = 0;  // In any process.
  size_t dead = 0;
};

// Thread-safe. Calls that use the database do so through the pool, as Pool::query does: they park, are
// cancellation points, and join the caller's transaction. Claims and heartbeats use no slot of the pool, but
// a connection of the queue's own.
class Queue {
 public:
  // Runs on a virtual thread of its own, in a Context of its own. To throw is to fail the attempt.
  using Handler = std::function<void(const Message&)>;

  // Creates the tables if they are missing. Throws std::invalid_argument for a bad option, and DatabaseError
  // if the tables are of a newer release. `pool` must outlive the queue.
  explicit Queue(Pool& pool, QueueOptions options = {});
  ~Queue();

  // These never park for long. handle() throws std::logic_error after start(), or for a type that has a
  // handler. A process that only enqueues needs neither.
  void handle(std::string type, Handler handler);
  void start();
  // Claims no more, and parks until running messages have ended. Those that outlast the drain timeout are
  // cancelled, and go back to the queue without losing an attempt. Not a cancellation point.
  void stop();

  // Returns the message's id. `payload` is UTF-8 text.
  int64_t enqueue(std::string_view type, std::string_view payload, Duration delay = {});
  // In one statement, and in order.
  void enqueue_all(std::string_view type, const std::vector<std::string>& payloads, Duration delay = {});

  QueueCounts counts(std::string_view type);
  // In order of id, starting after `after_id`.
  std::vector<DeadMessage> dead(std::string_view type, size_t limit = 100, int64_t after_id = 0);
  // Give a dead message all its attempts again, or delete it. False if no dead message has that id.
  bool revive(int64_t id);
  bool discard(int64_t id);

 private:
  void wake_after_commit(std::string_view type);

  Pool& pool_;
  std::shared_ptr<detail::Workforce> workforce_;
  MetricsSource metrics_;
  ShutdownEntry shutdown_entry_;
};

}  // namespace eleventh
