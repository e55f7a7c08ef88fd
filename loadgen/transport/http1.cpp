#include <optional>
#include <utility>

#include "loadgen/transport/channel.h"
#include "loadgen/transport/link.h"
#include "loadgen/transport/response_parser.h"

namespace eleventh::loadgen {
namespace {

// An HTTP/2 server greets with a SETTINGS frame, or turns us away with GOAWAY. Both are short.
bool is_http2_frame(std::string_view bytes) {
  constexpr char kSettings = 4;
  constexpr char kGoAway = 7;
  return bytes.size() > 3 && bytes[0] == 0 && bytes[1] == 0 && (bytes[3] == kSettings || bytes[3] == kGoAway);
}

class Http1Channel final : public Channel, private Link::Receiver, private ResponseParser::Sink {
 public:
  Http1Channel(Network& network, Server& server, const DialOptions& options, Listener& listener)
      : network_(&network), server_(&server), listener_(&listener), parser_(*this), options_(options) {}

  void request(std::shared_ptr<const Message> message, bool withheld) override {
    message_ = std::move(message);
    withheld_ = withheld;
    parser_.expect(message_->method == "HEAD");
    if (state_ == State::kIdle) {
      reused_ = true;
      write_request();
    } else {
      dial();
    }
  }

  void release() override {
    if (std::exchange(withheld_, false) && state_ == State::kExchanging) {
      link_->write(std::string_view(message_->http1).substr(withheld_from()), message_);
    }
  }

  void read_slowly() override { link_->read_slowly(true); }

 private:
  enum class State : std::uint8_t { kClosed, kDialing, kExchanging, kIdle };

  // The blank line that ends the head.
  [[nodiscard]] std::size_t withheld_from() const { return message_->head_size - 2; }

  void dial() {
    state_ = State::kDialing;
    reused_ = false;
    link_.emplace(*network_, *server_, options_, static_cast<Link::Receiver&>(*this));
  }

  void close() {
    state_ = State::kClosed;
    link_.reset();
  }

  void write_request() {
    state_ = State::kExchanging;
    const std::string_view bytes = message_->http1;
    link_->write(withheld_ ? bytes.substr(0, withheld_from()) : bytes, message_);
    if (withheld_) {
      listener_->on_ready();
    }
  }

  void on_open(std::uint16_t local_port) override {
    listener_->on_connected(local_port);
    write_request();
  }

  void on_bytes(std::string_view bytes) override {
    if (state_ == State::kIdle) {
      on_close(std::nullopt);  // Such as the 408 that some servers send before they close.
    } else if (!parser_.started() && is_http2_frame(bytes)) {
      fail({Failure::kProtocol, std::string(kOnlyHttp2)});
    } else if (const auto status = parser_.feed(bytes); status == ResponseParser::Status::kComplete) {
      complete();
    } else if (status == ResponseParser::Status::kFailed) {
      fail({Failure::kProtocol, parser_.error()});
    }
  }

  void on_close(const std::optional<Fault>& fault) override {
    if (state_ == State::kIdle) {
      close();
      listener_->on_idle_close();
    } else if (reused_ && !parser_.started() && (message_->idempotent() || withheld_)) {
      // The server may have closed it for being idle, just as we asked. RFC 9110, 9.2.2.
      listener_->on_resent();
      dial();
    } else if (!fault && parser_.feed_end() == ResponseParser::Status::kComplete) {
      complete();
    } else {
      fail(fault.value_or(Fault{Failure::kBroken, parser_.error()}));
    }
  }

  void complete() {
    state_ = State::kIdle;
    link_->read_slowly(false);
    listener_->on_end();
    if (!parser_.reusable() || link_->writing() || withheld_) {
      on_close(std::nullopt);
    }
  }

  void fail(const Fault& fault) {
    close();
    listener_->on_failure(fault, "");
  }

  void on_field(std::string_view name, std::string_view value) override { listener_->on_field(name, value); }
  void on_head(int status) override { listener_->on_head(status); }
  void on_body(std::string_view bytes) override { listener_->on_body(bytes); }

  Network* network_;
  Server* server_;
  Listener* listener_;
  std::optional<Link> link_;
  std::shared_ptr<const Message> message_;
  ResponseParser parser_;
  DialOptions options_;
  State state_ = State::kClosed;
  bool reused_ = false;
  bool withheld_ = false;
};

}  // namespace

std::unique_ptr<Channel> open_http1(Network& network, Server& server, const DialOptions& options,
                                    Channel::Listener& listener) {
  return std::make_unique<Http1Channel>(network, server, options, listener);
}

}  // namespace eleventh::loadgen
