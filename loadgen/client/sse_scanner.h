#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace eleventh::loadgen {

// Counts the events in a stream of server-sent events split anywhere, in constant memory.
// As in a browser, comments and blocks with no data field are not events.
class SseScanner {
 public:
  void feed(std::string_view bytes);

  [[nodiscard]] std::uint64_t events() const { return events_; }

  // Whether the first event is named "error": how a stream refuses after it has sent its 200.
  [[nodiscard]] bool opened_with_error() const { return opened_with_error_; }

 private:
  void end_line();

  std::string line_start_;
  std::uint64_t events_ = 0;
  bool first_line_ = true;
  bool after_cr_ = false;
  bool has_data_ = false;
  bool named_error_ = false;
  bool opened_with_error_ = false;
};

}  // namespace eleventh::loadgen
