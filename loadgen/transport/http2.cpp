#include <utility>

#include "loadgen/base/text.h"
#include "loadgen/transport/channel.h"
#include "loadgen/transport/http2_session.h"

namespace eleventh::loadgen {

// A server may retire a session at any time, and its users then share the next.
class Http2Connection {
 public:
  Http2Connection(Network& network, Server& server, const DialOptions& options)
      : network_(&network), server_(&server), options_(options) {}

  const std::shared_ptr<Http2Session>& session() {
    if (!session_ || !session_->takes_requests()) {
      session_ = std::make_shared<Http2Session>(*network_, *server_, options_);
    }
    return session_;
  }

 private:
  Network* network_;
  Server* server_;
  DialOptions options_;
  std::shared_ptr<Http2Session> session_;
};

namespace {

// nghttp2 copies each field, and puts its name in lower case.
nghttp2_nv field(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

// RFC 9113, 8.2.2.
bool is_connection_specific(const Header& header) {
  const std::string name = to_lower(header.name);
  return name == "connection" || name == "keep-alive" || name == "proxy-connection" || name == "upgrade" ||
         (name == "te" && header.value != "trailers");
}

// The result points into `message`.
std::vector<nghttp2_nv> fields_of(const Message& message) {
  std::vector<nghttp2_nv> fields{field(":authority", message.url.authority), field(":method", message.method),
                                 field(":scheme", message.url.scheme), field(":path", message.url.target)};
  for (const Header& header : message.headers) {
    if (equals_lower(header.name, "host")) {
      fields.front() = field(":authority", header.value);
    } else if (!is_connection_specific(header)) {
      fields.push_back(field(header.name, header.value));
    }
  }
  return fields;
}

class Http2Channel final : public Channel {
 public:
  Http2Channel(std::shared_ptr<Http2Connection> connection, Listener& listener)
      : connection_(std::move(connection)) {
    stream_.listener = &listener;
    stream_.move_on = [this] { join_session(); };
  }

  ~Http2Channel() override {
    if (session_) {
      session_->remove(stream_);
    }
  }

  void request(std::shared_ptr<const Message> message, bool withheld) override {
    if (message != message_) {
      message_ = std::move(message);
      stream_.fields = fields_of(*message_);
      stream_.body = message_->body();
    }
    stream_.withheld = withheld;
    stream_.slow = false;
    join_session();
  }

  void release() override {
    if (std::exchange(stream_.withheld, false) && stream_.state == Http2Stream::State::kIdle) {
      join_session();
    }
  }

  void read_slowly() override { stream_.slow = true; }

 private:
  void join_session() {
    session_ = connection_->session();
    session_->add(stream_);
  }

  std::shared_ptr<Http2Connection> connection_;
  std::shared_ptr<Http2Session> session_;
  std::shared_ptr<const Message> message_;
  Http2Stream stream_;
};

}  // namespace

std::shared_ptr<Http2Connection> make_http2_connection(Network& network, Server& server,
                                                       const DialOptions& options) {
  return std::make_shared<Http2Connection>(network, server, options);
}

std::unique_ptr<Channel> open_http2(std::shared_ptr<Http2Connection> connection,
                                    Channel::Listener& listener) {
  return std::make_unique<Http2Channel>(std::move(connection), listener);
}

}  // namespace eleventh::loadgen
