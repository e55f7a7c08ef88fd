#pragma once

#include <optional>

#include "eleventh/lifecycle/metrics.h"
#include "eleventh/threads/event.h"
#include "eleventh/threads/virtual_thread.h"
#include "http/listener.h"
#include "http/session.h"
#include "threads/platform_pool.h"
#include "threads/stall_listener.h"

namespace eleventh::detail {

// How long a stop may take by the server's options.
inline Duration drain_limit(const ServerOptions& options) {
  return std::min(options.grace, kForever - options.drain) + options.drain;
}

// A Server's state: it accepts connections, and sees their sessions through a pause or a stop.
class ServerCore {
 public:
  enum class Clients { accepted, adopted };

  ServerCore(Handler dispatcher, ServerOptions options, Clients clients = Clients::accepted);
  ~ServerCore();

  // Takes over a connected, non-blocking socket. The event is set once its last request has ended.
  std::shared_ptr<Event> adopt(int descriptor);

  void stop();
  void pause(const std::function<void()>& work);

  const ServerStatus& status() const { return status_; }
  uint16_t port() const { return port_; }
  PlatformPool* platform_pool() { return platform_pool_.get(); }

  const Handler dispatch;
  std::mutex sessions_mutex;
  boost::intrusive::list<Session> sessions;

 private:
  void accept_connections();
  void accept_backlog();
  void start_session(int descriptor, bool taken_over = false, const std::shared_ptr<Event>& ended = nullptr);
  void take_over_stranded_requests();
  void wake_sessions();
  size_t busy_sessions();
  // Waits for `done`, cutting off what is left at the drain limit. Returns how many requests that was.
  size_t drain(const std::function<bool()>& done, Duration patience_after_cut);

  ServerStatus status_;
  uint16_t port_ = 0;
  std::unique_ptr<PlatformPool> platform_pool_;
  std::atomic<size_t> session_threads_ = 0;
  Mutex changing_;             // One stop or pause at a time.
  std::mutex listener_mutex_;  // Keeps the listener for those who accept beside the acceptor.
  std::optional<Listener> listener_;
  VirtualThread acceptor_;
  std::optional<StallListener> stall_listener_;
  MetricsSource metrics_;
  std::optional<ShutdownEntry> shutdown_entry_;
};

}  // namespace eleventh::detail
