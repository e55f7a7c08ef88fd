#pragma once

#include <string>
#include <string_view>

#include "loadgen/decode/event_splitter.h"
#include "loadgen/transport/response_parser.h"

// What each parser makes of bytes that arrive `piece` at a time, as text. Tests and fuzzers share it.
namespace eleventh::loadgen {

inline std::string read_response(std::string_view bytes, std::size_t piece) {
  struct Recorder final : ResponseParser::Sink {
    void on_field(std::string_view /*name*/, std::string_view /*value*/) override {}
    void on_head(int status) override { text += std::to_string(status) + ' '; }
    void on_body(std::string_view body) override { text += body; }
    std::string text;
  } recorder;
  ResponseParser parser(recorder);
  parser.expect(false);
  auto status = ResponseParser::Status::kNeedMore;
  for (std::size_t at = 0; at < bytes.size() && status == ResponseParser::Status::kNeedMore; at += piece) {
    status = parser.feed(bytes.substr(at, piece));
  }
  if (status == ResponseParser::Status::kNeedMore) {
    status = parser.feed_end();
  }
  return status == ResponseParser::Status::kFailed ? "failed" : recorder.text;
}

// An event is "(data)", one named "error" is "!(data)", and filler is ".".
inline std::string read_events(std::string_view content_type, std::string_view bytes, std::size_t piece) {
  struct Recorder final : EventSplitter::Sink {
    void on_event(const Event& event) override {
      text.append(event.is_error ? "!(" : "(").append(event.data) += ')';
    }
    void on_filler(std::size_t /*size*/) override { text += '.'; }
    std::string text;
  } recorder;
  const auto splitter = EventSplitter::create(content_type, recorder);
  for (std::size_t at = 0; at < bytes.size(); at += piece) {
    splitter->feed(bytes.substr(at, piece));
  }
  splitter->feed_end();
  return recorder.text;
}

}  // namespace eleventh::loadgen
