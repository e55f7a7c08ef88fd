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

  // Straight after the first request(): keeps back the end of the request's head, and its body, until
  // release(). The server can accept the connection meanwhile, but cannot start on the request.
  void withhold();
  void release();

  // Whether poll() has yet to see the end of the TCP handshake.
  [[nodiscard]] bool dialing() const { return state_ == State::kDialing; }

  // Starts over if the server has not answered the handshake, as when its listen queue is full.
  void redial_if_unanswered();

 private:
  enum class State : std::uint8_t { kClosed, kDialing, kHandshaking, kExchanging, kIdle };

  void on_ready(std::uint32_t events) override;
  void dial();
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
  std::size_t withheld_ = 0;  // Bytes at the end of unsent_.
  std::uint32_t watched_ = 0;
  State state_ = State::kClosed;
  bool head_request_;
  bool narrow_;
  bool reused_ = false;
};

}  // namespace eleventh::loadgen
