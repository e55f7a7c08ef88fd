// An HTTP/1.1 server that gives each request its own virtual thread.
//
//   Server server(app, {.port = 8080});
//   return Shutdown::wait_for_signal();
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "eleventh/http/app.h"
#include "eleventh/lifecycle/shutdown.h"

namespace eleventh {
namespace detail {
class ServerCore;
}

struct ServerOptions {
  std::string host = "127.0.0.1";
  uint16_t port = 9000;  // 0 picks a free one.
  size_t max_body = 10UL << 20;
  size_t max_head = 16UL << 10;  // The request line and headers.
  // Zero turns each of these three off.
  Duration idle_timeout = std::chrono::seconds(60);
  Duration read_timeout = std::chrono::seconds(30);  // For a request's head, and for each 64 KiB of its body.
  Duration write_timeout = std::chrono::seconds(30);  // For a client that takes nothing.
  Duration grace{};                           // After a stop begins, how long new requests are still served.
  Duration drain = std::chrono::seconds(15);  // After that, how long those in flight may take.
  size_t platform_threads = 0;  // If not 0, requests run on a fixed pool of that many OS threads.
  EventStreamOptions events;
  Shutdown* shutdown = nullptr;  // Null: the global one.
  // For all bodies in flight and what read_json() builds from them. Past it a request waits, for the read
  // timeout at most, and then gets a 503.
  size_t body_memory = 512UL << 20;
  bool access_log = false;  // An entry as each request ends.
};

// Thread-safe, but stop() and pause() wait for requests, so a request must not call them.
class Server {
 public:
  // Listens on return, or throws std::system_error. Raises the process's soft limit of open files to the hard
  // one. The app must outlive the server.
  explicit Server(const App& app, ServerOptions options = {});
  // For choosing among apps: `dispatch` calls App::dispatch.
  explicit Server(Handler dispatch, ServerOptions options = {});
  // Stops, and waits for every request's thread to end.
  ~Server();

  uint16_t port() const;
  std::string url() const;

  // Reports that it is stopping, serves for the grace period, refuses new requests, tells streams to end and
  // waits for the rest. Those still running at the drain limit are cancelled and cut off, and then it throws
  // TimedOut.
  void stop();

  // Ends streams and drains as stop() does, then runs `work` while new requests wait. No connection is
  // refused or closed, except those of requests that outlast the drain limit.
  void pause(const std::function<void()>& work);

 private:
  std::unique_ptr<detail::ServerCore> core_;
};

}  // namespace eleventh
