#include "loadgen/decode/event_splitter.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "loadgen/base/text.h"
#include "loadgen/transport/channel.h"

namespace eleventh::loadgen {
namespace {

void append_within_limit(std::string& text, std::string_view more) {
  text += more.substr(0, kLongestKeptMessage - text.size());
}

// A line ends in CR, LF or both.
class LineSplitter : public EventSplitter {
 public:
  void feed(std::string_view bytes) final {
    while (!bytes.empty()) {
      if (std::exchange(after_cr_, false) && bytes.front() == '\n') {
        bytes.remove_prefix(1);
        continue;
      }
      const auto end = std::ranges::find_if(bytes, [](char c) { return c == '\n' || c == '\r'; });
      const std::string_view part(bytes.begin(), end);
      append_within_limit(line_, part);
      line_size_ += part.size();
      if (end == bytes.end()) {
        return;
      }
      after_cr_ = *end == '\r';
      bytes.remove_prefix(part.size() + 1);
      end_line();
    }
  }

 protected:
  void end_line() {
    on_line(std::exchange(first_line_, false) ? without_bom(line_) : line_, std::exchange(line_size_, 0) + 1);
    line_.clear();
  }

  [[nodiscard]] bool inside_line() const { return line_size_ > 0; }

 private:
  virtual void on_line(std::string_view line, std::size_t size) = 0;

  std::string line_;
  std::size_t line_size_ = 0;
  bool first_line_ = true;
  bool after_cr_ = false;
};

// As in a browser, comments and blocks with no data field are not events.
class SseSplitter final : public LineSplitter {
 public:
  explicit SseSplitter(Sink& sink) : sink_(&sink) {}

 private:
  void on_line(std::string_view line, std::size_t size) override {
    const std::string_view field = line.substr(0, line.find(':'));
    std::string_view value = line.substr(std::min(field.size() + 1, line.size()));
    value.remove_prefix(value.starts_with(' ') ? 1 : 0);
    size_ += size;
    if (field == "data") {
      append_within_limit(data_, std::exchange(has_data_, true) ? "\n" : "");
      append_within_limit(data_, value);
    } else if (field == "event") {
      is_error_ = value == "error";
    } else if (line.empty() && has_data_) {
      sink_->on_event({data_, std::exchange(size_, 0), is_error_});
    } else if (field.empty() && !has_data_) {
      sink_->on_filler(std::exchange(size_, 0));
    }
    if (line.empty()) {
      data_.clear();
      has_data_ = is_error_ = false;
    }
  }

  Sink* sink_;
  std::string data_;
  std::size_t size_ = 0;
  bool has_data_ = false;
  bool is_error_ = false;
};

class JsonLineSplitter final : public LineSplitter {
 public:
  explicit JsonLineSplitter(Sink& sink) : sink_(&sink) {}

  void feed_end() override {
    if (inside_line()) {
      end_line();
    }
  }

 private:
  void on_line(std::string_view line, std::size_t size) override {
    line.remove_prefix(line.starts_with('\x1E') ? 1 : 0);  // The separator of RFC 7464.
    if (trim(line).empty()) {
      sink_->on_filler(size);
    } else {
      sink_->on_event({line, size});
    }
  }

  Sink* sink_;
};

// Each message follows a byte of flags and four of length.
class GrpcSplitter final : public EventSplitter {
 public:
  explicit GrpcSplitter(Sink& sink) : sink_(&sink) {}

  void feed(std::string_view bytes) override {
    while (!bytes.empty()) {
      if (prefix_read_ < kPrefixSize) {
        length_ = prefix_read_++ == 0 ? 0 : (length_ << 8U) | static_cast<unsigned char>(bytes.front());
        bytes.remove_prefix(1);
      } else {
        const std::string_view part = bytes.substr(0, length_ - read_);
        append_within_limit(message_, part);
        read_ += part.size();
        bytes.remove_prefix(part.size());
      }
      if (prefix_read_ == kPrefixSize && read_ == length_) {
        sink_->on_event({message_, kPrefixSize + length_});
        message_.clear();
        prefix_read_ = read_ = 0;
      }
    }
  }

 private:
  static constexpr std::size_t kPrefixSize = 5;

  Sink* sink_;
  std::string message_;
  std::size_t prefix_read_ = 0;
  std::size_t length_ = 0;
  std::size_t read_ = 0;
};

}  // namespace

std::unique_ptr<EventSplitter> EventSplitter::create(std::string_view content_type, Sink& sink) {
  constexpr std::array<std::string_view, 8> kJsonLines{
      "application/x-ndjson",  "application/ndjson",      "application/jsonl",    "application/x-jsonl",
      "application/jsonlines", "application/x-jsonlines", "application/json-seq", "application/stream+json"};
  const std::string_view type = trim(content_type.substr(0, content_type.find(';')));
  const auto is = [&](std::string_view name) { return equals_lower(type, name); };
  if (is("text/event-stream")) {
    return std::make_unique<SseSplitter>(sink);
  }
  if (std::ranges::any_of(kJsonLines, is)) {
    return std::make_unique<JsonLineSplitter>(sink);
  }
  return is("application/grpc") || type.starts_with("application/grpc+")
             ? std::make_unique<GrpcSplitter>(sink)
             : nullptr;
}

}  // namespace eleventh::loadgen
