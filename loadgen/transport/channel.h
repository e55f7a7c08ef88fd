#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "loadgen/request/message.h"
#include "loadgen/transport/byte_stream.h"

namespace eleventh::loadgen {

// Of a longer body, event or message, only this much is kept and searched.
inline constexpr std::size_t kLongestKeptMessage = std::size_t{1} << 20U;

// One user's line to one server, with one request on it at a time: an HTTP/1.1 connection, a place on
// an HTTP/2 connection, or a WebSocket. It connects when it has to, and destroying it hangs up.
class Channel {
 public:
  // Each request ends in one on_end() or on_failure(). A listener may call send() and read_slowly(),
  // but may neither make a request nor destroy the channel.
  class Listener {
   public:
    virtual void on_connected(std::uint16_t local_port) = 0;
    virtual void on_ready() = 0;  // A withheld request waits only for release().
    virtual void on_queued(std::uint32_t stream_limit) = 0;
    virtual void on_resent() = 0;

    virtual void on_field(std::string_view name, std::string_view value) = 0;  // A header or a trailer.
    virtual void on_head(int status) = 0;
    virtual void on_body(std::string_view bytes) = 0;
    virtual void on_websocket_message(std::string_view text, std::size_t full_size) = 0;
    virtual void on_ping() = 0;
    virtual void on_end() = 0;
    virtual void on_failure(const Fault& fault, std::string_view servers_words) = 0;
    virtual void on_idle_close() = 0;

   protected:
    ~Listener() = default;
  };

  Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  virtual ~Channel() = default;

  // A withheld request gets its connection, but the server cannot start on it before release().
  virtual void request(std::shared_ptr<const Message> message, bool withheld) = 0;
  virtual void release() = 0;

  // For the rest of this reply.
  virtual void read_slowly() = 0;

  // Only a WebSocket has messages of its own.
  virtual void send(std::string_view /*text*/) {}
};

std::unique_ptr<Channel> open_http1(Network& network, Server& server, const DialOptions& options,
                                    Channel::Listener& listener);

// It takes one request.
std::unique_ptr<Channel> open_websocket(Network& network, Server& server, const DialOptions& options,
                                        Channel::Listener& listener);

// What the channels that share an HTTP/2 connection hold. It closes with the last of them.
class Http2Connection;
std::shared_ptr<Http2Connection> make_http2_connection(Network& network, Server& server,
                                                       const DialOptions& options);
std::unique_ptr<Channel> open_http2(std::shared_ptr<Http2Connection> connection, Channel::Listener& listener);

}  // namespace eleventh::loadgen
