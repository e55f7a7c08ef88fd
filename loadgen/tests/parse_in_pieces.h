#pragma once

#include <string>
#include <string_view>

#include "loadgen/client/response_reader.h"
#include "loadgen/client/sse_scanner.h"
#include "loadgen/client/websocket.h"

// What each parser makes of bytes that arrive `piece` at a time, as text. Tests and fuzzers share it.
namespace eleventh::loadgen {

inline std::string read_response(std::string_view bytes, std::size_t piece) {
  struct Recorder final : ResponseReader::Sink {
    void on_head(const ResponseHead& head) override { text += std::to_string(head.status) + ' '; }
    void on_body(std::string_view body) override { text += body; }
    std::string text;
  } recorder;
  ResponseReader reader(recorder);
  reader.expect(false);
  auto status = ResponseReader::Status::kNeedMore;
  for (std::size_t at = 0; at < bytes.size() && status == ResponseReader::Status::kNeedMore; at += piece) {
    status = reader.feed(bytes.substr(at, piece));
  }
  if (status == ResponseReader::Status::kNeedMore) {
    status = reader.feed_end();
  }
  return status == ResponseReader::Status::kFailed ? "failed" : recorder.text;
}

template <typename Scanner>
Scanner scan(std::string_view bytes, std::size_t piece) {
  Scanner scanner;
  for (std::size_t at = 0; at < bytes.size(); at += piece) {
    scanner.feed(bytes.substr(at, piece));
  }
  return scanner;
}

inline std::string read_events(std::string_view bytes, std::size_t piece) {
  const auto scanner = scan<SseScanner>(bytes, piece);
  return std::to_string(scanner.events()) + (scanner.opened_with_error() ? " error" : "");
}

inline std::string read_frames(std::string_view bytes, std::size_t piece) {
  auto scanner = scan<WebSocketScanner>(bytes, piece);
  return std::to_string(scanner.messages()) + ' ' + std::to_string(scanner.close_code()) +
         scanner.take_pong();
}

}  // namespace eleventh::loadgen
