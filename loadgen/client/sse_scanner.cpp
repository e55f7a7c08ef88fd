#include "loadgen/client/sse_scanner.h"

#include "loadgen/base/text.h"

namespace eleventh::loadgen {

void SseScanner::feed(std::string_view bytes) {
  constexpr std::size_t kKept = 16;  // A byte order mark, "event: error" and one byte more.
  for (const char c : bytes) {
    if (c == '\r' || (c == '\n' && !after_cr_)) {
      end_line();
    } else if (c != '\n' && line_start_.size() < kKept) {
      line_start_ += c;
    }
    after_cr_ = c == '\r';
  }
}

void SseScanner::end_line() {
  const std::string_view line = first_line_ ? without_bom(line_start_) : line_start_;
  const std::string_view field = line.substr(0, line.find(':'));
  if (line.empty()) {
    if (has_data_ && ++events_ == 1) {
      opened_with_error_ = named_error_;
    }
    has_data_ = named_error_ = false;
  } else if (field == "data") {
    has_data_ = true;
  } else if (field == "event") {
    named_error_ = line == "event: error" || line == "event:error";
  }
  first_line_ = false;
  line_start_.clear();
}

}  // namespace eleventh::loadgen
