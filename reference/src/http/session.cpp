#include "http/session.h"

#include <fmt/core.h>

#include <system_error>

#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"
#include "http/request_reader.h"
#include "http/response_writer.h"
#include "http/server_core.h"
#include "threads/descriptor.h"

namespace eleventh::detail {
namespace {

using namespace std::chrono_literals;
using Phase = ServerStatus::Phase;

}  // namespace

Session::Session(ServerCore& server, int descriptor, bool taken_over)
    : server_(server),
      connection_(server.status(), descriptor),
      thread_(Thread::current()),
      taken_over_(taken_over) {
  const std::lock_guard lock(server_.sessions_mutex);
  server_.sessions.push_back(*this);
}

Session::~Session() {
  // The stalled session's descriptor would keep the connection open.
  if (taken_over_ && state_ != State::given_up && !connection_.body_open) connection_.socket.shutdown();
  const std::lock_guard lock(server_.sessions_mutex);
  server_.sessions.erase(server_.sessions.iterator_to(*this));
}

void Session::serve() noexcept {
  const Override hook(thread_.park_hook, &connection_);
  try {
    for (bool first = true; connection_.reusable(); first = false) {
      const Next next = await_request(first);
      if (next == Next::close) return;
      if (!read_request(next)) break;
      begin_request();
      if (server_.platform_pool() != nullptr) {
        run_on_platform_thread();
      } else {
        run_request();
      }
      thread_.renew();
      busy_.store(false, std::memory_order_release);
      RequestReader::finish(connection_);
    }
    connection_.linger();
  } catch (const std::runtime_error&) {
    // The client has gone, or the server has cut it off.
  } catch (...) {
    log(LogLevel::error, "a connection failed: " + describe());
  }
}

[[gnu::noinline]] Session::Next Session::await_request(bool first) {
  if (!connection_.input.empty()) return Next::serve;
  connection_.flush();
  // A new connection has usually sent its request already; after a response it rarely has.
  std::optional<size_t> received = first ? connection_.try_receive() : std::nullopt;
  const Deadline idle_since = Clock::now();
  const Deadline give_up =
      deadline_after(forever_if_zero(connection_.server.options.idle_timeout), idle_since);
  Deadline shrink_at = idle_since + 2s;
  while (!received) {
    if (connection_.server.phase == Phase::draining) return await_straggler();
    const Descriptor::Watch watch(connection_.socket.descriptor(), Ready::read);
    state_.store(State::idle, std::memory_order_release);
    thread_.park("a request", std::min(give_up, shrink_at));
    if (State idle = State::idle; !state_.compare_exchange_strong(idle, State::working)) return Next::close;
    if (watch.fired()) {
      received = connection_.try_receive();
    } else if (const Deadline now = Clock::now(); now >= give_up) {
      return Next::close;
    } else if (now >= shrink_at) {
      connection_.shrink();
      shrink_at = kNever;
    }
  }
  return *received > 0 ? Next::serve : Next::close;
}

// A request that has arrived is served. One that is still on its way gets a 503 and not a reset, after which
// its client could not know whether it had run.
Session::Next Session::await_straggler() {
  if (const std::optional<size_t> received = connection_.try_receive())
    return *received > 0 ? Next::serve : Next::close;
  const bool arrived =
      connection_.socket.descriptor().wait(Ready::read, "a last request", deadline_after(100ms));
  return arrived && connection_.try_receive().value_or(0) > 0 ? Next::refuse : Next::close;
}

[[gnu::noinline]] bool Session::read_request(Next next) {
  connection_.started_at = Clock::now();
  std::optional<StatusError> refusal;
  try {
    if (!RequestReader::read(connection_)) return false;
    if (next == Next::serve) return true;
    refusal.emplace(503, "the server is stopping");
  } catch (const StatusError& error) {
    refusal.emplace(error);
  }
  if (connection_.server.options.access_log) client_address_ = connection_.socket.peer_address();
  send_refusal(connection_, *refusal);
  if (connection_.server.options.access_log) log_access("- -", refusal->status());
  return false;
}

// Each side sets its own flag and then reads the other's, so no request begins unseen during a pause.
void Session::begin_request() {
  for (busy_ = true; connection_.server.paused; busy_ = true) {
    busy_ = false;
    thread_.park("a reload to end");
  }
}

void Session::run_request() {
  if (connection_.output.empty()) connection_.departure.begin_request(connection_.started_at);
  const Binding requester = connection_.departure.make_current();
  const Binding log_tag = connection_.request_id.begin_request();
  connection_.body_bytes_sent = 0;
  Exchange exchange(connection_);
  const bool logs_access = connection_.server.options.access_log;
  // A client that has left has no address.
  if (logs_access && client_address_.empty()) client_address_ = exchange.client_address();
  if (!run_logged("dispatching a request", [&] { server_.dispatch(exchange); }))
    connection_.keep_alive = false;
  if (logs_access) log_access(connection_.activity, exchange.response().status());
}

[[gnu::noinline]] void Session::log_access(std::string_view request, int status) const {
  log(LogLevel::info,
      fmt::format("{} {} {} {} B {:.1f} ms", client_address_.empty() ? "-" : client_address_, request, status,
                  connection_.body_bytes_sent, 1000 * to_seconds(Clock::now() - connection_.started_at)));
}

[[gnu::noinline]] void Session::run_on_platform_thread() {
  const Override activity(thread_.activity, connection_.activity);
  server_.platform_pool()->run([this] {
    const auto announce = [&](Thread* thread) {
      const std::lock_guard lock(server_.sessions_mutex);
      platform_thread_ = thread;
    };
    const Override hook(Thread::current().park_hook, &connection_);
    announce(&Thread::current());
    if (!thread_.cancel_requested()) run_request();
    announce(nullptr);
  });
}

void Session::wake() { (platform_thread_ != nullptr ? *platform_thread_ : thread_).unpark(); }

bool Session::is_stranded() const { return state_ == State::idle && thread_.is_held_up(); }

int Session::descriptor() { return connection_.socket.descriptor().fd(); }

bool Session::give_up_connection() {
  if (State idle = State::idle; !state_.compare_exchange_strong(idle, State::given_up)) return false;
  thread_.unpark();
  return true;
}

void Session::cut_off() {
  if (state_ == State::given_up) return;
  connection_.socket.shutdown();
  thread_.cancel();
  if (platform_thread_ != nullptr) platform_thread_->cancel();
}

}  // namespace eleventh::detail
