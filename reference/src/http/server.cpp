#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"
#include "http/server_core.h"

namespace eleventh {
namespace detail {

using namespace std::chrono_literals;
using Phase = ServerStatus::Phase;

ServerCore::ServerCore(Handler dispatcher, ServerOptions options, Clients clients)
    : dispatch(std::move(dispatcher)), status_{std::move(options)}, metrics_([this](MetricsWriter& out) {
        out.gauge("eleventh_http_connections", "Connections open.", static_cast<double>(session_threads_));
        out.gauge("eleventh_http_requests_in_flight", "Requests being served.",
                  static_cast<double>(busy_sessions()));
        out.gauge("eleventh_http_body_bytes", "Memory claimed for request bodies and their JSON values.",
                  static_cast<double>(status_.budget.used()));
      }) {
  const ServerOptions& chosen = status_.options;
  if (chosen.platform_threads > 0)
    platform_pool_ = std::make_unique<PlatformPool>(chosen.platform_threads, "11th-request");
  // Registered before it listens, so no stop can miss it; the lock holds that stop until it has started.
  std::unique_lock starting(changing_);
  shutdown_entry_.emplace(chosen.shutdown, "server", [this] { stop(); }, drain_limit(chosen));
  if (clients == Clients::adopted) return;
  listener_.emplace(chosen.host, chosen.port);
  port_ = listener_->port();
  acceptor_ = VirtualThread("http accept", [this] { accept_connections(); });
  stall_listener_.emplace([this] {
    accept_backlog();
    take_over_stranded_requests();
  });
}

ServerCore::~ServerCore() {
  const CancelShield shield;
  shutdown_entry_.reset();
  run_logged("stopping the server", [&] { stop(); });
  stall_listener_.reset();
  drain([&] { return acceptor_.finished() && session_threads_ == 0; }, kForever);
}

void ServerCore::accept_connections() {
  try {
    while (true) start_session(listener_->accept());
  } catch (const Cancelled&) {
    // Closing would reset the clients that are in the backlog.
    accept_backlog();
    const std::lock_guard lock(listener_mutex_);
    listener_.reset();
  }
}

void ServerCore::accept_backlog() {
  const std::lock_guard lock(listener_mutex_);
  for (int fd = 0; listener_ && (fd = listener_->try_accept()) >= 0;) start_session(fd);
}

// A thread cannot leave its carrier, but between two requests its connection can go to a new one.
void ServerCore::take_over_stranded_requests() {
  const std::lock_guard lock(sessions_mutex);
  std::vector<Session*> stranded;
  std::vector<pollfd> sockets;
  for (Session& session : sessions) {
    if (!session.is_stranded()) continue;
    stranded.push_back(&session);
    sockets.push_back({session.descriptor(), POLLIN, 0});
  }
  if (poll(sockets.data(), sockets.size(), 0) <= 0) return;
  for (size_t i = 0; i < stranded.size(); ++i) {
    if (sockets[i].revents == 0) continue;
    const int duplicate = fcntl(sockets[i].fd, F_DUPFD_CLOEXEC, 0);
    if (duplicate < 0) return;
    if (stranded[i]->give_up_connection()) {
      start_session(duplicate, true);
    } else {
      close(duplicate);
    }
  }
}

std::shared_ptr<Event> ServerCore::adopt(int descriptor) {
  auto ended = std::make_shared<Event>();
  start_session(descriptor, false, ended);
  return ended;
}

void ServerCore::start_session(int descriptor, bool taken_over, const std::shared_ptr<Event>& ended) {
  ++session_threads_;
  const auto serve = [this, descriptor, taken_over, ended] {
    run_logged("opening a connection", [&] { Session(*this, descriptor, taken_over).serve(); });
    if (ended) ended->set();
    --session_threads_;
  };
  if (!run_logged("accepting a connection", [&] { spawn("http", serve); })) {
    close(descriptor);
    --session_threads_;
  }
}

void ServerCore::wake_sessions() {
  const std::lock_guard lock(sessions_mutex);
  for (Session& session : sessions) session.wake();
}

size_t ServerCore::busy_sessions() {
  const std::lock_guard lock(sessions_mutex);
  return std::ranges::count_if(sessions, &Session::busy);
}

size_t ServerCore::drain(const std::function<bool()>& done, Duration patience_after_cut) {
  const auto wait_for = [&](Duration limit) {
    const Deadline deadline = deadline_after(limit);
    while (!done() && Clock::now() < deadline) this_thread::sleep_for(1ms);
    return done();
  };
  wake_sessions();
  if (wait_for(status_.options.drain)) return 0;
  const size_t overdue = busy_sessions();
  const Deadline give_up = deadline_after(patience_after_cut);
  // Again and again, as each later stage of a request starts out uncancelled.
  do {
    const std::lock_guard lock(sessions_mutex);
    for (Session& session : sessions) {
      if (session.busy() || status_.phase == Phase::draining) session.cut_off();
    }
  } while (!wait_for(100ms) && Clock::now() < give_up);
  return overdue;
}

void ServerCore::stop() {
  const CancelShield shield;
  const std::lock_guard lock(changing_);
  if (status_.phase != Phase::serving) return;
  status_.phase = Phase::grace;
  this_thread::sleep_for(status_.options.grace);
  status_.phase = Phase::draining;
  acceptor_.cancel();
  const auto all_ended = [&] { return acceptor_.finished() && session_threads_ == 0; };
  if (const size_t overdue = drain(all_ended, 500ms); overdue > 0) {
    throw TimedOut(std::to_string(overdue) + " requests outlasted the drain limit and were cut off");
  }
}

void ServerCore::pause(const std::function<void()>& work) {
  const CancelShield shield;
  const std::lock_guard lock(changing_);
  const auto resume = [&] {
    status_.paused = false;
    wake_sessions();
  };
  status_.paused = true;
  if (const size_t overdue = drain([&] { return busy_sessions() == 0; }, kForever); overdue > 0) {
    log(LogLevel::warning, std::to_string(overdue) + " requests outlasted the drain limit and were cut off");
  }
  try {
    work();
  } catch (...) {
    resume();
    throw;
  }
  resume();
}

}  // namespace detail

Server::Server(const App& app, ServerOptions options) {
  app.seal();
  core_ = std::make_unique<detail::ServerCore>([&app](Exchange& exchange) { app.dispatch(exchange); },
                                               std::move(options));
}

Server::Server(Handler dispatch, ServerOptions options)
    : core_(std::make_unique<detail::ServerCore>(std::move(dispatch), std::move(options))) {}

Server::~Server() = default;

uint16_t Server::port() const { return core_->port(); }

std::string Server::url() const {
  const std::string& host = core_->status().options.host;
  return "http://" + (host.contains(':') ? "[" + host + "]" : host) + ":" + std::to_string(port());
}

void Server::stop() { core_->stop(); }
void Server::pause(const std::function<void()>& work) { core_->pause(work); }

}  // namespace eleventh
