#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace eleventh::loadgen {

// Frames one HTTP/1.1 response at a time from bytes split anywhere. It skips interim responses.
// It keeps no body, so memory is bounded whatever the server sends.
class ResponseParser {
 public:
  // The most bytes of headers (those of 1xx responses included), of trailers, or of a chunk's line.
  static constexpr std::size_t kHeaderLimit = 65536;

  // It must not call back into the parser.
  class Sink {
   public:
    virtual void on_field(std::string_view name, std::string_view value) = 0;
    virtual void on_head(int status) = 0;
    virtual void on_body(std::string_view bytes) = 0;

   protected:
    ~Sink() = default;
  };

  enum class Status : std::uint8_t { kNeedMore, kComplete, kFailed };

  explicit ResponseParser(Sink& sink);
  ResponseParser(const ResponseParser&) = delete;
  ResponseParser& operator=(const ResponseParser&) = delete;
  ~ResponseParser();

  // Call before each response. The response to HEAD has no body, whatever its headers say.
  void expect(bool head_request);
  Status feed(std::string_view bytes);
  Status feed_end();

  [[nodiscard]] bool started() const { return started_; }
  [[nodiscard]] bool reusable() const { return reusable_; }  // After kComplete.
  [[nodiscard]] const std::string& error() const { return error_; }

 private:
  class Parser;
  struct State;

  Status parse(std::string_view& bytes);
  Status fail(std::string_view reason);

  Sink* sink_;
  std::unique_ptr<State> state_;
  std::string unparsed_;
  std::string error_;
  std::size_t header_bytes_ = 0;
  bool head_request_ = false;
  bool started_ = false;
  bool reusable_ = false;
};

}  // namespace eleventh::loadgen
