#include <fmt/format.h>

#include <algorithm>
#include <boost/beast/websocket/stream.hpp>
#include <list>
#include <utility>

#include "loadgen/base/text.h"
#include "loadgen/transport/beast_stream.h"
#include "loadgen/transport/channel.h"
#include "loadgen/transport/read_buffer.h"

namespace eleventh::loadgen {
namespace {

namespace websocket = boost::beast::websocket;
using boost::system::error_code;

// A server that reads nothing needs no more answers to its heartbeats than this.
constexpr std::size_t kMostUnsent = 64;

std::string_view view_of(boost::beast::string_view text) { return {text.data(), text.size()}; }

bool is_extensions(const Header& header) { return equals_lower(header.name, "sec-websocket-extensions"); }

// The part of a channel that outlives it, until its operations have ended.
class WebSocket : public std::enable_shared_from_this<WebSocket> {
 public:
  WebSocket(Network& network, std::shared_ptr<ByteStream> stream, Channel::Listener& listener)
      : network_(&network),
        stream_(std::move(stream)),
        socket_(network.context(), stream_),
        listener_(&listener) {}

  void open(std::shared_ptr<const Message> message, bool withheld) {
    message_ = std::move(message);
    withheld_ = withheld;
    stream_->connect(
        [self = shared_from_this()](const std::optional<Fault>& fault) { self->on_connect(fault); });
  }

  void release() {
    if (std::exchange(withheld_, false) && connected_) {
      shake_hands();
    }
  }

  void send(std::string_view text) {
    if (listener_ != nullptr && unsent_.size() < kMostUnsent) {
      unsent_.emplace_back(text);
      if (unsent_.size() == 1) {
        write_next();
      }
    }
  }

  void read_slowly() { slow_ = true; }

  // Returns who was listening, if anyone still was.
  Channel::Listener* close() {
    stream_->close();
    return std::exchange(listener_, nullptr);
  }

 private:
  void on_connect(const std::optional<Fault>& fault) {
    if (fault) {
      fail(*fault);
    } else if (listener_ != nullptr) {
      connected_ = true;
      listener_->on_connected(stream_->local_port());
      if (withheld_) {
        listener_->on_ready();
      } else {
        shake_hands();
      }
    }
  }

  void shake_hands() {
    websocket::permessage_deflate compression;
    compression.client_enable = std::ranges::any_of(message_->headers, is_extensions);
    socket_.set_option(compression);
    socket_.set_option(websocket::stream_base::decorator([this](websocket::request_type& request) {
      request.erase(boost::beast::http::field::host);
      for (const Header& header : message_->headers) {
        if (!is_extensions(header)) {
          request.insert(header.name, header.value);
        }
      }
    }));
    socket_.read_message_max(0);
    socket_.auto_fragment(false);
    const auto response = std::make_shared<websocket::response_type>();
    socket_.async_handshake(
        *response, message_->url.authority, message_->url.target,
        [self = shared_from_this(), response](error_code error) { self->on_handshake(error, *response); });
  }

  void on_handshake(const error_code& error, const websocket::response_type& response) {
    if (error && error != websocket::error::upgrade_declined) {
      fail(fault_from(error));
    }
    if (listener_ == nullptr) {
      return;
    }
    for (const auto& field : response) {
      listener_->on_field(view_of(field.name_string()), view_of(field.value()));
    }
    listener_->on_head(static_cast<int>(response.result_int()));
    if (error) {
      listener_->on_body(response.body());
      close()->on_end();
      return;
    }
    socket_.control_callback([this](websocket::frame_type type, boost::beast::string_view /*payload*/) {
      if (type != websocket::frame_type::close && listener_ != nullptr) {
        listener_->on_ping();
      }
    });
    read();
  }

  void read() {
    if (listener_ != nullptr) {
      const std::span<char> room = buffer_.prepare(slow_);
      socket_.async_read_some(
          boost::asio::buffer(room.data(), room.size()),
          [self = shared_from_this()](error_code error, std::size_t size) { self->on_read(error, size); });
    }
  }

  void on_read(const error_code& error, std::size_t size) {
    if (listener_ == nullptr) {
      return;
    }
    if (error) {
      on_closed(error);
      return;
    }
    incoming_ += buffer_.received(size).substr(0, kLongestKeptMessage - incoming_.size());
    incoming_size_ += size;
    if (socket_.is_message_done()) {
      has_had_message_ = true;
      listener_->on_websocket_message(incoming_, std::exchange(incoming_size_, 0));
      incoming_.clear();
    }
    read_since_pause_ += size;
    if (slow_ && read_since_pause_ >= kSlowReadSize) {
      read_since_pause_ = 0;
      network_->after(kSlowReadPause, [self = shared_from_this()] { self->read(); });
    } else {
      read();
    }
  }

  // Beast gives another error than `closed` if the server hangs up right behind its close frame.
  void on_closed(const error_code& error) {
    const websocket::close_reason& reason = socket_.reason();
    const bool normal =
        reason.code == websocket::close_code::none || reason.code == websocket::close_code::normal;
    if (error != websocket::error::closed && reason.code == websocket::close_code::none) {
      fail(fault_from(error));
    } else if (normal && has_had_message_) {
      close()->on_end();
    } else {
      const int code = reason.code == websocket::close_code::none ? int{websocket::close_code::no_status}
                                                                  : int{reason.code};
      close()->on_failure({Failure::kRefused, fmt::format("WebSocket closed with code {}", code)},
                          {reason.reason.data(), reason.reason.size()});
    }
  }

  void write_next() {
    socket_.async_write(boost::asio::buffer(unsent_.front()),
                        [self = shared_from_this()](error_code error, std::size_t /*size*/) {
                          self->unsent_.pop_front();
                          if (!error && !self->unsent_.empty()) {
                            self->write_next();
                          }
                        });
  }

  static Fault fault_from(const error_code& error) {
    namespace http = boost::beast::http;
    if (error == http::error::end_of_stream || error == http::error::partial_message) {
      return {Failure::kBroken, "connection closed with no response"};
    }
    if (error.category() == make_error_code(http::error::bad_version).category() ||
        error.category() == make_error_code(websocket::error::closed).category()) {
      return {Failure::kProtocol, "the reply is not a valid WebSocket: " + error.message()};
    }
    return fault_of(error);
  }

  void fail(const Fault& fault) {
    if (Channel::Listener* listener = close()) {
      listener->on_failure(fault, "");
    }
  }

  Network* network_;
  std::shared_ptr<ByteStream> stream_;
  websocket::stream<BeastStream> socket_;
  Channel::Listener* listener_;  // Null once closed.
  std::shared_ptr<const Message> message_;
  ReadBuffer buffer_;
  std::string incoming_;
  std::size_t incoming_size_ = 0;
  std::size_t read_since_pause_ = 0;
  std::list<std::string> unsent_;
  bool withheld_ = false;
  bool connected_ = false;
  bool slow_ = false;
  bool has_had_message_ = false;
};

class WebSocketChannel final : public Channel {
 public:
  explicit WebSocketChannel(std::shared_ptr<WebSocket> socket) : socket_(std::move(socket)) {}
  ~WebSocketChannel() override { socket_->close(); }

  void request(std::shared_ptr<const Message> message, bool withheld) override {
    socket_->open(std::move(message), withheld);
  }
  void release() override { socket_->release(); }
  void read_slowly() override { socket_->read_slowly(); }
  void send(std::string_view text) override { socket_->send(text); }

 private:
  std::shared_ptr<WebSocket> socket_;
};

}  // namespace

std::unique_ptr<Channel> open_websocket(Network& network, Server& server, const DialOptions& options,
                                        Channel::Listener& listener) {
  return std::make_unique<WebSocketChannel>(
      std::make_shared<WebSocket>(network, ByteStream::create(server, options), listener));
}

}  // namespace eleventh::loadgen
