#include <unistd.h>

#include <algorithm>

#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"
#include "http/server_core.h"

namespace eleventh {
namespace detail {

using namespace std::chrono_literals;
using Phase = ServerStatus::Phase;

ServerCore::ServerCore(Handler dispatcher, ServerOptions options)
    : dispatch(std::move(dispatcher)), status_{std::move(options)}, metrics_([this](MetricsWriter& out) {
        out.gauge("eleventh_http_connections", "Connections open.", static_cast<double>(session_threads_));
        out.gauge("eleventh_http_requests_in_flight", "Requests being served.",
                  static_cast<double>(busy_sessions()));
      }) {
  const ServerOptions& chosen = status_.options;
  if (chosen.platform_threads > 0)
    platform_pool_ = std::make_unique<PlatformPool>(chosen.platform_threads, "11th-request");
  // Registered before it listens, so no stop can miss it; the lock holds that stop until it has started.
  std::unique_lock starting(changing_);
  shutdown_entry_.emplace(chosen.shutdown, "server", [this] { stop(); });
  listener_.emplace(chosen.host, chosen.port);
  port_ = listener_->port();
  acceptor_ = VirtualThread("http accept", [this] { accept_connections(); });
}

ServerCore::~ServerCore() {
  const CancelShield shield;
  shutdown_entry_.reset();
  run_logged("stopping the server", [&] { stop(); });
  drain([&] { return session_threads_ == 0; }, kForever);
}

void ServerCore::accept_connections() {
  try {
    while (true) start_session(listener_->accept());
  } catch (const Cancelled&) {
    // Closing would reset the clients that are in the backlog.
    for (int fd = 0; (fd = listener_->try_accept()) >= 0;) start_session(fd);
    listener_.reset();
  }
}

void ServerCore::start_session(int descriptor) {
  ++session_threads_;
  const auto serve = [this, descriptor] {
    run_logged("opening a connection", [&] { Session(*this, descriptor).serve(); });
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
  acceptor_.join();
  if (const size_t overdue = drain([&] { return session_threads_ == 0; }, 1s); overdue > 0) {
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
  return "http://" + (host.find(':') != std::string::npos ? "[" + host + "]" : host) + ":" +
         std::to_string(port());
}

void Server::stop() { core_->stop(); }
void Server::pause(const std::function<void()>& work) { core_->pause(work); }

}  // namespace eleventh
