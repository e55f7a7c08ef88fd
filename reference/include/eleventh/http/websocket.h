// A WebSocket, on the thread of the request that upgraded to it. Its hooks guard the upgrade, and its after
// hooks run when the conversation has ended.
//
//   app.get("/echo", [](Exchange& x) {
//     x.websocket([](WebSocket& socket) {
//       socket.receive([&](const WebSocketMessage& message) { socket.send(message.data); });
//     });
//   });
//
// Exchange::websocket() throws a 426 for a request that is no upgrade, and a 403 for a foreign origin.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "eleventh/http/exchange.h"

namespace eleventh {
namespace detail {
class Conversation;
}

struct WebSocketOptions {
  size_t max_message = 1UL << 20;  // A larger one closes the connection with 1009.
  // Besides the server's own host: origins such as "https://app.example", or "*". Browsers send cookies with
  // a foreign page's upgrade too. A client that names no origin is no browser, and is let in.
  std::vector<std::string> allowed_origins;
};

struct WebSocketMessage {
  std::string data;
  bool binary = false;
};

// A handle: copy it to send from other threads. It stays safe to use after the conversation has ended.
class WebSocket {
 public:
  // The connection's own thread. Calls `handle` for each message in order, each in a Context of its own, and
  // returns when either side has closed, the server stops, or the client has ignored a ping for the idle
  // timeout. Pings are answered only in here. A cancellation point. What `handle` throws closes the
  // connection with 1011.
  void receive(const std::function<void(const WebSocketMessage&)>& handle);

  // Any thread. These park while the client is slow, up to the write timeout, and return false once it has
  // closed. Text must be UTF-8, or std::invalid_argument is thrown.
  bool send(std::string_view text) const;
  bool send_binary(std::string_view bytes) const;

  // Any thread. close() makes receive() return, and may park behind a send.
  void close(uint16_t code = 1000, std::string_view reason = {}) const;
  bool open() const;

  bool operator==(const WebSocket&) const = default;

 private:
  friend class Exchange;
  explicit WebSocket(std::shared_ptr<detail::Conversation> conversation)
      : conversation_(std::move(conversation)) {}
  std::shared_ptr<detail::Conversation> conversation_;
};

}  // namespace eleventh
