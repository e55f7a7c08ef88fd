#include "conformance/subject/client.h"

#include <fmt/format.h>

#include <boost/beast/http/basic_parser.hpp>

#include "conformance/base/text.h"

namespace eleventh::conformance {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using boost::beast::string_view;

constexpr std::size_t kMaxResponseBytes = 32 << 20;

}  // namespace

class Client::Parser final : public http::basic_parser<false> {
 public:
  Parser(Response& response, bool head_request) : response_(response) {
    response_ = {};
    eager(true);
    skip(head_request);
    body_limit(kMaxResponseBytes);
    header_limit(64 << 10);
  }

  bool interim() const { return status_ < 200 && status_ != 101; }

 private:
  using Length = const boost::optional<std::uint64_t>&;

  void on_response_impl(int status, string_view, int, error_code&) override { status_ = status; }
#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(http::field, string_view, string_view, error_code&) override {}
#endif
  void on_field_impl(http::field, string_view name, string_view value, error_code&) override {
    auto& joined = response_.headers[upper_case({name.data(), name.size()})];
    joined.append(joined.empty() ? "" : ", ").append(value.data(), value.size());
  }
  void on_header_impl(error_code&) override { response_.status = interim() ? 0 : status_; }
  std::size_t on_body_impl(string_view bytes, error_code&) override {
    response_.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, string_view bytes, error_code& error) override {
    return on_body_impl(bytes, error);
  }
  void on_finish_impl(error_code&) override { response_.complete = !interim(); }
  void on_request_impl(http::verb, string_view, string_view, int, error_code&) override {}
  void on_body_init_impl(Length, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, string_view, error_code&) override {}

  Response& response_;
  int status_ = 0;
};

std::string Response::describe() const {
  if (!fault.empty()) {
    return "a malformed response: " + fault;
  }
  if (status == 0) {
    return "no response";
  }
  const auto allow = headers.find("ALLOW");
  const auto methods = status != 405            ? ""
                       : allow == headers.end() ? " with no Allow"
                                                : " with Allow " + excerpt(allow->second);
  return fmt::format("{} {}{}{}", status, excerpt(body), methods, complete ? "" : ", unfinished");
}

Client::Client(const Address& address, Duration limit)
    : socket_(address, limit),
      host_(!address.host.contains(':') ? fmt::format("{}:{}", address.host, address.port)
                                        : fmt::format("[{}]:{}", address.host, address.port)) {}

Client::~Client() = default;

void Client::send(std::string_view method, std::string_view path, std::string_view headers) {
  expect_response_to(method);
  write(method, path, headers);
}

void Client::expect_response_to(std::string_view method) {
  head_request_ = method == "HEAD";
  parser_ = std::make_unique<Parser>(response_, head_request_);
  parse();
}

void Client::write(std::string_view method, std::string_view path, std::string_view headers) {
  const bool may_have_body = method == "POST" || method == "PUT" || method == "PATCH";
  socket_.write(fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\n{}{}\r\n", method, path, host_, headers,
                            may_have_body ? "Content-Length: 0\r\n" : ""));
}

bool Client::read_until(const std::function<bool(const Response&)>& enough, Duration patience) {
  const auto give_up = Clock::now() + std::max(patience * kMaxPatiences, Duration(100));
  while (!enough(response_)) {
    if (!response_.fault.empty() || unparsed_.size() > kMaxResponseBytes || Clock::now() > give_up ||
        !socket_.read(unparsed_, patience)) {
      return false;
    }
    parse();
  }
  return true;
}

void Client::read_rest(Duration patience) {
  read_until([this](const Response&) { return !surplus().empty(); }, patience);
}

bool Client::reusable() const {
  return socket_.open() && response_.complete && unparsed_.empty() && parser_->keep_alive();
}

void Client::parse() {
  error_code error;
  while (!response_.complete && !unparsed_.empty() && !error) {
    unparsed_.erase(0, parser_->put(boost::asio::buffer(unparsed_), error));
    if (parser_->is_done() && parser_->interim()) {
      parser_ = std::make_unique<Parser>(response_, head_request_);
    }
  }
  if (error == http::error::need_more) {
    error = {};
  }
  if (!error && !socket_.open() && !response_.complete && parser_->got_some()) {
    parser_->put_eof(error);
  }
  if (error) {
    response_.fault = error.message();
  }
}

}  // namespace eleventh::conformance
