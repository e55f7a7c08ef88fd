#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace eleventh::loadgen {

// What the generator needs of a final response's status line and headers.
struct ResponseHead {
  int status = 0;
  bool event_stream = false;  // Uncompressed server-sent events.
  std::string location;
};

inline bool is_success(int status) { return status / 100 == 2 || status == 101 || status == 304; }

// Frames one HTTP/1.1 response at a time from bytes split anywhere. It skips 1xx responses and
// trailers, and after a 101 treats all that follows as the body. It keeps no body, so memory is
// bounded whatever the server sends.
class ResponseReader {
 public:
  // The most bytes of headers (those of 1xx responses included), of trailers, or of a chunk's line.
  static constexpr std::size_t kHeaderLimit = 65536;

  // It must not call back into the reader.
  class Sink {
   public:
    Sink() = default;
    Sink(const Sink&) = delete;
    Sink& operator=(const Sink&) = delete;
    virtual ~Sink() = default;
    virtual void on_head(const ResponseHead& head) = 0;
    virtual void on_body(std::string_view bytes) = 0;
  };

  enum class Status : std::uint8_t { kNeedMore, kComplete, kFailed };

  explicit ResponseReader(Sink& sink);
  ResponseReader(const ResponseReader&) = delete;
  ResponseReader& operator=(const ResponseReader&) = delete;
  ~ResponseReader();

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
  bool upgraded_ = false;
  bool reusable_ = false;
};

}  // namespace eleventh::loadgen
