#include "loadgen/transport/response_parser.h"

#include <boost/beast/http/basic_parser.hpp>
#include <limits>
#include <optional>

namespace eleventh::loadgen {

namespace beast = boost::beast;
namespace http = beast::http;

// Later releases of Beast have this hook, and earlier ones do not, so it cannot be marked as an override.
class ParserOfAnyBeast : public http::basic_parser<false> {
  virtual void on_trailer_field_impl(http::field /*field*/, beast::string_view /*name*/,
                                     beast::string_view /*value*/, beast::error_code& /*error*/) {}
};

class ResponseParser::Parser final : public ParserOfAnyBeast {
 public:
  Parser(Sink& sink, bool head_request) : sink_(&sink) {
    header_limit(kHeaderLimit);
    body_limit(std::numeric_limits<std::uint64_t>::max());
    skip(head_request);
  }

  [[nodiscard]] int status() const { return status_; }
  [[nodiscard]] bool interim() const { return status() / 100 == 1 && status() != 101; }

  // Beast 1.81 fails an assertion if the "0\r\n\r\n" of an empty chunked body comes in pieces.
  [[nodiscard]] bool needs_more_than(std::size_t size) const {
    return size < 5 && is_header_done() && chunked() && !seen_chunk_;
  }

 private:
  using Text = beast::string_view;
  using Error = beast::error_code;

  void on_response_impl(int status, Text /*reason*/, int /*version*/, Error& /*error*/) override {
    status_ = status;
  }

  void on_field_impl(http::field /*field*/, Text name, Text value, Error& /*error*/) override {
    if (!interim()) {
      sink_->on_field({name.data(), name.size()}, {value.data(), value.size()});
    }
  }

  void on_header_impl(Error& /*error*/) override {
    if (!interim()) {
      sink_->on_head(status_);
    }
  }

  std::size_t on_body_impl(Text body, Error& /*error*/) override {
    sink_->on_body({body.data(), body.size()});
    return body.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*remain*/, Text body, Error& error) override {
    return on_body_impl(body, error);
  }

  void on_request_impl(http::verb /*verb*/, Text /*method*/, Text /*target*/, int /*version*/,
                       Error& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, Error& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, Error& /*error*/) override {
    seen_chunk_ = true;
  }
  void on_finish_impl(Error& /*error*/) override {}

  Sink* sink_;
  int status_ = 0;
  bool seen_chunk_ = false;
};

// Beast's parser serves one message, so each response gets a new one in the same memory.
struct ResponseParser::State {
  std::optional<Parser> parser;
};

ResponseParser::ResponseParser(Sink& sink) : sink_(&sink), state_(std::make_unique<State>()) {}

ResponseParser::~ResponseParser() = default;

void ResponseParser::expect(bool head_request) {
  state_->parser.reset();
  unparsed_.clear();
  header_bytes_ = 0;
  head_request_ = head_request;
  started_ = reusable_ = false;
}

ResponseParser::Status ResponseParser::feed(std::string_view bytes) {
  started_ = true;
  const bool buffered = !unparsed_.empty();
  if (buffered) {
    bytes = unparsed_.append(bytes);
  }
  const Status status = parse(bytes);
  if (status != Status::kNeedMore) {
    return status;
  }
  if (bytes.size() > kHeaderLimit) {
    return fail("its headers, trailers or a chunk's line exceed 64 KiB");
  }
  if (buffered) {
    unparsed_.erase(0, unparsed_.size() - bytes.size());
  } else {
    unparsed_ = bytes;
  }
  return status;
}

ResponseParser::Status ResponseParser::parse(std::string_view& bytes) {
  std::optional<Parser>& slot = state_->parser;
  while (!bytes.empty()) {
    Parser& parser = slot ? *slot : slot.emplace(*sink_, head_request_);
    if (parser.needs_more_than(bytes.size())) {
      return Status::kNeedMore;
    }
    const bool in_head = !parser.is_header_done();
    beast::error_code error;
    const std::size_t used = parser.put(boost::asio::buffer(bytes.data(), bytes.size()), error);
    bytes.remove_prefix(used);
    header_bytes_ += in_head ? used : 0;
    if (error == http::error::header_limit || header_bytes_ > kHeaderLimit) {
      return fail("its headers exceed 64 KiB");
    }
    if (error) {
      return error == http::error::need_more ? Status::kNeedMore : fail(error.message());
    }
    if (!parser.is_done()) {
      continue;
    }
    if (parser.interim()) {
      slot.reset();
    } else {
      reusable_ = parser.keep_alive() && parser.status() != 101 && bytes.empty();
      return Status::kComplete;
    }
  }
  return Status::kNeedMore;
}

ResponseParser::Status ResponseParser::feed_end() {
  const std::optional<Parser>& parser = state_->parser;
  if (parser && parser->is_header_done() && parser->need_eof() && !parser->chunked() &&
      !parser->content_length()) {
    return Status::kComplete;
  }
  error_ = started_ ? "connection closed mid-response" : "connection closed with no response";
  return Status::kFailed;
}

ResponseParser::Status ResponseParser::fail(std::string_view reason) {
  error_ = "the reply is not valid HTTP/1.1: " + std::string(reason);
  return Status::kFailed;
}

}  // namespace eleventh::loadgen
