#include "loadgen/client/websocket.h"

#include <algorithm>

namespace eleventh::loadgen {
namespace {

constexpr unsigned kText = 1;
constexpr unsigned kBinary = 2;
constexpr unsigned kClose = 8;
constexpr unsigned kPing = 9;
constexpr unsigned kPong = 10;
constexpr std::size_t kLongestShortPayload = 125;

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) {
    value = value << 8U | static_cast<unsigned char>(byte);
  }
  return value;
}

// How many bytes of length follow a frame's 7-bit length code.
unsigned length_bytes(std::uint64_t code) {
  if (code <= kLongestShortPayload) {
    return 0;
  }
  return code == 126 ? 2 : 8;
}

// The mask is zero. It exists to stop scripts in a browser from choosing the bytes on the wire.
std::string frame(unsigned opcode, std::string_view payload) {
  const std::uint64_t size = payload.size();
  const std::uint64_t code = size > 0xFFFF ? 127 : std::min<std::uint64_t>(size, 126);
  std::string bytes{static_cast<char>(0x80U | opcode), static_cast<char>(0x80U | code)};
  for (unsigned left = length_bytes(code); left > 0; --left) {
    bytes += static_cast<char>(size >> (8 * (left - 1)));
  }
  return bytes.append(4, '\0').append(payload);
}

}  // namespace

std::string websocket_text_frame(std::string_view text) { return frame(kText, text); }

void WebSocketScanner::feed(std::string_view bytes) {
  while (close_code_ == 0 && (in_payload_ || read_header(bytes))) {
    const std::string_view payload = bytes.substr(0, remaining_);
    if ((big_endian(header_.substr(0, 1)) & 0x0FU) >= kClose) {
      control_payload_ += payload.substr(0, kLongestShortPayload - control_payload_.size());
    }
    bytes.remove_prefix(payload.size());
    remaining_ -= payload.size();
    if (remaining_ > 0) {
      return;
    }
    end_frame();
  }
}

bool WebSocketScanner::read_header(std::string_view& bytes) {
  while (!in_payload_ && !bytes.empty()) {
    header_ += bytes.front();
    bytes.remove_prefix(1);
    const std::uint64_t code = big_endian(header_.substr(1, 1)) & 0x7FU;
    if (header_.size() == 2 + length_bytes(code)) {
      remaining_ = header_.size() == 2 ? code : big_endian(header_.substr(2));
      in_payload_ = true;
    }
  }
  return in_payload_;
}

void WebSocketScanner::end_frame() {
  const std::uint64_t opcode = big_endian(header_.substr(0, 1)) & 0x0FU;
  if (opcode == kText || opcode == kBinary) {
    ++messages_;
  } else if (opcode == kPing) {
    pong_ = frame(kPong, control_payload_);
  } else if (opcode == kClose) {
    constexpr int kNoCodeGiven = 1005;
    const auto code = static_cast<int>(big_endian(control_payload_.substr(0, 2)));
    close_code_ = code == 0 ? kNoCodeGiven : code;
  }
  header_.clear();
  control_payload_.clear();
  in_payload_ = false;
}

}  // namespace eleventh::loadgen
