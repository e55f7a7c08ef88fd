#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace eleventh::loadgen {

// A text message as a client sends it.
std::string websocket_text_frame(std::string_view text);

// Follows a server's WebSocket frames split anywhere, in constant memory.
class WebSocketScanner {
 public:
  void feed(std::string_view bytes);

  [[nodiscard]] std::uint64_t messages() const { return messages_; }

  // The code of the server's close frame, or 0 while there has been none.
  [[nodiscard]] int close_code() const { return close_code_; }

  // The answer to the latest ping, once; else empty.
  std::string take_pong() { return std::exchange(pong_, {}); }

 private:
  [[nodiscard]] bool read_header(std::string_view& bytes);
  void end_frame();

  std::string header_;
  std::string control_payload_;
  std::string pong_;
  std::uint64_t remaining_ = 0;
  std::uint64_t messages_ = 0;
  int close_code_ = 0;
  bool in_payload_ = false;
};

}  // namespace eleventh::loadgen
