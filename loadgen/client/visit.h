#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "loadgen/client/connection.h"
#include "loadgen/client/sse_scanner.h"
#include "loadgen/client/trace.h"
#include "loadgen/client/websocket.h"

namespace eleventh::loadgen {

// How a user behaves.
struct Habits {
  enum class Then : std::uint8_t {
    kStay,           // Until the response ends.
    kStayConnected,  // Until the server closes the connection.
    kLeave,
  };
  static constexpr int kAnyStatus = -1;

  Milestone goal = Milestone::kCompletion;
  Then once_served = Then::kStay;
  bool slow_reader = false;  // Reads a few kilobytes for each call of Visit::sip().
  // An error status that is this URL's normal answer, provided that it comes in time.
  int accepted_status = 0;
  Duration accepted_within = Duration::max();
};

// One user's request on a connection of its own, followed from milestone to milestone.
class Visit final : private Connection::Observer {
 public:
  using Watcher = std::function<void(Visit& visit, VisitState before)>;

  // `habits` and `watcher` must outlive the visit.
  Visit(EventLoop& loop, const Target& target, const Habits& habits, const Watcher& watcher, int user);

  [[nodiscard]] const Trace& trace() const { return trace_; }
  [[nodiscard]] VisitState state() const { return trace_.state; }
  [[nodiscard]] bool present() const { return state() <= VisitState::kServed; }
  [[nodiscard]] bool dialing() const { return connection_.dialing(); }

  // Sends a new SYN after `first`, and then at growing intervals. The kernel would wait a second,
  // which makes a full listen queue look like a stall.
  void redial_if_due(Instant now, Duration first);

  // A new visit may connect ahead of time. Its wait then counts from release().
  void withhold() { connection_.withhold(); }
  void release();

  void sip() { connection_.pause(false); }
  void leave();

  // Applies the habits' goal afresh, after it has changed.
  void reconsider();

  // Throws NoJudgement, naming the cause, if this first request shows that a test would be
  // pointless. Errors that a loaded or broken service gives pass if `errors_expected`.
  void check_as_trial(bool errors_expected) const;

 private:
  void on_connected() override;
  void on_head(const ResponseHead& head) override;
  void on_body(std::string_view bytes) override;
  void on_read() override;
  void on_complete() override;
  void on_failure(std::string_view reason) override;
  void on_idle_close() override;

  void advance();
  void change(VisitState state);

  const Target* target_;
  const Habits* habits_;
  const Watcher* watcher_;
  Connection connection_;
  Trace trace_;
  std::string location_;
  SseScanner events_;
  WebSocketScanner frames_;
  Instant dialed_;
  unsigned redials_ = 0;
  bool greeted_ = false;
};

}  // namespace eleventh::loadgen
