#pragma once

#include <boost/beast/http/basic_parser.hpp>

#include "eleventh/http/request.h"

namespace eleventh::detail {

[[noreturn]] inline void refuse(const boost::system::error_code& error) {
  if (error == boost::beast::http::error::body_limit) throw InputError(413, "the body is too large");
  throw InputError("malformed request: " + error.message());
}

// Beast's parser over the read buffer. It keeps views and builds no message.
class RequestParser final : public boost::beast::http::basic_parser<true> {
 public:
  using error_code = boost::system::error_code;

  explicit RequestParser(Request& request) : request_(request) {
    request.headers_.clear();
    header_limit(UINT32_MAX);  // The reader limits the head as a whole.
    body_limit(UINT64_MAX);    // The limit depends on the route.
  }

  size_t parse(std::string_view bytes, error_code& error) {
    bytes_ = bytes;
    return put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
  }

  struct Seen {
    int count = 0;
    std::string_view value;
  };
  Seen host, transfer_encoding, length, expect;
  bool http11 = true;
  uint64_t size_of_chunks = 0;  // Of those that have been announced.

 private:
  using Text = boost::beast::string_view;
  using Field = boost::beast::http::field;
  static constexpr size_t kMaxHeaders = 200;

  static std::string_view view(Text text) { return {text.data(), text.size()}; }

  void on_request_impl(boost::beast::http::verb, Text method, Text target, int version,
                       error_code&) override {
    request_.method_ = view(method);
    request_.target_ = view(target);
    http11 = version == 11;
  }

  void on_field_impl(Field known, Text name, Text value, error_code& error) override {
    if (head_done_) return;  // Trailers are dropped, so that none can pose as a header.
    // Beast unfolds a continued line into a buffer of its own.
    if (!value.empty() && (value.data() < bytes_.data() || value.data() > bytes_.data() + bytes_.size())) {
      error = boost::beast::http::error::bad_obs_fold;
      return;
    }
    if (request_.headers_.size() == kMaxHeaders) throw StatusError(431, "there are too many headers");
    request_.headers_.push_back({view(name), value.empty() ? view(name).substr(0, 0) : view(value)});
    Seen* seen = known == Field::host                ? &host
                 : known == Field::transfer_encoding ? &transfer_encoding
                 : known == Field::content_length    ? &length
                 : known == Field::expect            ? &expect
                                                     : nullptr;
    if (seen != nullptr) *seen = {seen->count + 1, view(value)};
  }
#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(Field, Text, Text, error_code&) override {}
#endif

  void on_header_impl(error_code&) override { head_done_ = true; }
  void on_chunk_header_impl(uint64_t size, Text extensions, error_code& error) override {
    size_of_chunks += size;
    // Beast allows these inside quotes, where a proxy in front may see the end of the line.
    if (extensions.find_first_of("\r\n") != Text::npos)
      error = boost::beast::http::error::bad_chunk_extension;
  }
  size_t on_chunk_body_impl(uint64_t, Text bytes, error_code&) override {
    request_.body_.append(view(bytes));
    return bytes.size();
  }

  void on_response_impl(int, Text, int, error_code&) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, error_code&) override {}
  size_t on_body_impl(Text, error_code&) override { return 0; }
  void on_finish_impl(error_code&) override {}

  Request& request_;
  std::string_view bytes_;
  bool head_done_ = false;
};

}  // namespace eleventh::detail
