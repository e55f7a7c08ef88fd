#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "loadgen/client/event_loop.h"
#include "loadgen/client/response_reader.h"
#include "loadgen/client/socket.h"
#include "loadgen/client/target.h"

namespace eleventh::loadgen {

// An HTTP/1.1 client connection with one request in flight. It connects when it has to, and each
// request ends in exactly one call of on_complete() or on_failure(), unless close() comes first.
// The observer is only ever called from EventLoop::poll().
class Connection final : private EventLoop::Handler {
 public:
  class Observer : public ResponseReader::Sink {
   public:
    // These may call request() or close(). on_head() and on_body() may not.
    virtual void on_complete() = 0;
    virtual void on_failure(std::string_view reason) = 0;
    virtual void on_connected() {}
    virtual void on_read() {}  // Some of the response has been handed over, and more is to come.
    virtual void on_idle_close() {}
    // A reused connection closed before any reply, so the request goes out again on a new one.
    virtual void on_resend() {}
  };

  Connection(EventLoop& loop, const Target& target, Observer& observer, bool narrow = false);

  void request(std::uint64_t user);
  void close();
  [[nodiscard]] bool closed() const { return state_ == State::kClosed; }

  // Sends bytes of the protocol that a 101 switched to.
  void send(std::string_view bytes);

  // While paused it reads nothing, so the server's writes back up.
  void pause(bool paused);

  // Whether the TCP handshake is still unanswered, as when the server's listen queue is full.
  [[nodiscard]] bool dialing() const { return state_ == State::kDialing; }
  void redial();

 private:
  enum class State : std::uint8_t { kClosed, kDialing, kHandshaking, kExchanging, kIdle };

  void on_ready(std::uint32_t events) override;
  void establish();
  void flush();
  void receive();
  void fail(const std::string& reason);
  void want(std::uint32_t events);

  EventLoop* loop_;
  const Target* target_;
  Observer* observer_;
  Socket socket_;
  ResponseReader reader_;
  std::string scratch_;
  std::string_view request_;
  std::string_view unsent_;
  std::uint32_t watched_ = 0;
  State state_ = State::kClosed;
  bool head_request_;
  bool narrow_;
  bool reused_ = false;
};

}  // namespace eleventh::loadgen
