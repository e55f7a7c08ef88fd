// A pool's one listening connection, and the virtual thread that reads it. Neither exists before the first
// subscription.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "db/channel.h"
#include "db/pg_wire.h"
#include "eleventh/threads/virtual_thread.h"
#include "threads/thread.h"

namespace eleventh::detail {

// Thread-safe.
class NotificationHub : public std::enable_shared_from_this<NotificationHub> {
 public:
  explicit NotificationHub(const PoolOptions& pool_options);
  ~NotificationHub();

  // Parks until the server listens.
  Subscription subscribe(std::string_view name);
  // These never park.
  void unsubscribe(const std::shared_ptr<Channel>& channel, uint64_t position);
  void close();

 private:
  using Channels = std::map<std::string, std::shared_ptr<Channel>, std::less<>>;

  void note_change(const std::string& name);
  // The rest runs on the reader's thread.
  void run();
  void serve(PgWire& wire);
  void apply_changes(PgWire& wire, Channels& listening);
  void apply_change(PgWire& wire, const std::string& name, Channels& listening);
  void refuse(const std::shared_ptr<Channel>& channel, const std::exception_ptr& error);
  void refuse_newcomers(const std::exception_ptr& error);
  bool has_changes();

  const PoolOptions options_;
  std::mutex mutex_;
  Channels wanted_;
  std::vector<std::string> changed_;  // Names in which the server may differ from wanted_.
  bool closed_ = false;
  bool started_ = false;
  Thread* reader_ = nullptr;  // While it runs.
  VirtualThread thread_;
};

}  // namespace eleventh::detail
