#include <sys/socket.h>

#include "eleventh/http/exchange.h"
#include "eleventh/threads/mutex.h"
#include "eleventh/threads/this_thread.h"
#include "http/event_format.h"
#include "http/response_writer.h"
#include "threads/descriptor.h"

namespace eleventh {
namespace {

using namespace std::chrono_literals;
using detail::Ready;

// A stream needs no second thread: its own looks after it each time that it is about to park, and is woken
// for that by the socket, the server or the deadline that before_park() returns.
class OpenStream final : public EventStream, detail::ParkHook {
 public:
  OpenStream(detail::Connection& connection, const EventStreamOptions& options)
      : connection_(connection),
        thread_(detail::Thread::current()),
        hook_(thread_.park_hook, this),
        keep_alive_(forever_if_zero(options.keep_alive)),
        ends_at_(deadline_after(forever_if_zero(options.lifetime))),
        comment_at_(deadline_after(keep_alive_)),
        events_left_(options.max_events != 0 ? options.max_events : SIZE_MAX) {
    watch_.emplace(connection.socket.descriptor(), Ready::read);
  }

  ~OpenStream() {
    const std::lock_guard lock(writing_);
    if (ended_.exchange(true)) thread_.clear_cancel();
  }

  using EventStream::send;
  bool send(const ServerSentEvent& event) override {
    const std::string text = detail::format_event(event);
    const std::lock_guard lock(writing_);
    const Deadline now = Clock::now();
    end_if_due(now);
    const bool sent = open() && write(text);
    comment_at_ = deadline_after(keep_alive_, now);
    if (!sent || --events_left_ == 0) end();
    if (!sent) this_thread::check_cancelled();
    return sent;
  }

  bool wait(Duration duration) override {
    const Deadline deadline = deadline_after(duration);
    if (duration >= 2s) shrink();
    while (open() && Clock::now() < deadline) {
      if (thread_.should_cancel() && open()) throw Cancelled();
      thread_.park("its event stream to end", deadline);
    }
    return open();
  }

  bool open() const override { return !ended_; }
  std::string_view last_event_id() const override {
    return connection_.request.header("Last-Event-ID").value_or("");
  }

 private:
  Deadline before_park() noexcept override {
    const Deadline now = Clock::now();
    end_if_due(now);
    const std::unique_lock lock(writing_, std::try_to_lock);
    if (!open()) return kNever;
    // Somebody is writing, maybe this very thread, and will notice a departure.
    if (!lock || in_write_) return std::min(ends_at_, now + 100ms);
    if (watch_->fired()) check_client();
    if (now >= comment_at_) send_comment(now);
    const Deadline retry_output = connection_.before_park();
    if (connection_.broken()) end();
    return std::min({ends_at_, comment_at_, retry_output});
  }

  [[gnu::noinline]] void check_client() {
    if (awaits_reset_) return end();
    char byte = 0;
    const ssize_t size = recv(connection_.socket.descriptor().fd(), &byte, 1, MSG_PEEK);
    if (size < 0 && errno != EAGAIN) return end();
    // The end of its input may be only a half-close. A client that has really left answers a write with a
    // reset.
    if (size == 0) send_comment(Clock::now());
    awaits_reset_ = size >= 0;
    watch_.emplace(connection_.socket.descriptor(), awaits_reset_ ? Ready::error : Ready::read);
  }

  [[gnu::noinline]] void send_comment(Deadline now) {
    if (connection_.output.empty()) detail::append_chunk(connection_, ":\n\n");
    comment_at_ = deadline_after(keep_alive_, now);
  }

  bool write(std::string_view text) {
    const detail::Override in_write(in_write_, true);
    try {
      detail::append_chunk(connection_, text);
      connection_.flush();
      return true;
    } catch (const ClientGone&) {
      return false;
    }
  }

  [[gnu::noinline]] void shrink() {
    const std::unique_lock lock(writing_, std::try_to_lock);
    if (lock) connection_.shrink();
  }

  void end_if_due(Deadline now) {
    if (now >= ends_at_ || connection_.server.streams_must_end()) end();
  }

  void end() {
    if (!ended_.exchange(true)) thread_.cancel();
  }

  detail::Connection& connection_;
  detail::Thread& thread_;
  const detail::Override<detail::ParkHook*> hook_;
  const Duration keep_alive_;
  const Deadline ends_at_;
  std::optional<detail::Descriptor::Watch> watch_;
  bool awaits_reset_ = false;
  std::atomic<bool> ended_ = false;

  Mutex writing_;  // Guards the connection's output, and these.
  Deadline comment_at_;
  size_t events_left_;
  bool in_write_ = false;
};

// Apart from events(), whose frame stays on the stack for as long as the stream is held.
[[gnu::noinline]] bool send_head(detail::Connection& connection, Response& response, Duration retry) {
  response.header("Content-Type", "text/event-stream").header("Cache-Control", "no-cache");
  response.header("X-Accel-Buffering", "no");  // Or nginx would hold events back.
  const bool has_body = detail::begin_stream(connection, response);
  response = std::move(Response().status(response.status()));
  if (has_body && retry > Duration::zero()) {
    detail::append_chunk(connection, "retry: " + std::to_string(retry / 1ms) + "\n\n");
  }
  connection.flush();
  return has_body;
}

}  // namespace

void Exchange::events(const std::function<void(EventStream&)>& produce) {
  events(connection_.server.options.events, produce);
}

void Exchange::events(const EventStreamOptions& options, const std::function<void(EventStream&)>& produce) {
  begin_long_send();
  if (!send_head(connection_, response_, options.retry)) return;
  {
    OpenStream stream(connection_, options);
    try {
      produce(stream);
    } catch (const Cancelled&) {
      if (stream.open()) throw;
    }
  }
  try {
    detail::end_stream(connection_);
    connection_.flush();
  } catch (const ClientGone&) {
    // That is how most streams end.
  }
}

}  // namespace eleventh
