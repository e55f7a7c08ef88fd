#pragma once

#include <nghttp2/nghttp2.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "loadgen/transport/channel.h"
#include "loadgen/transport/link.h"

namespace eleventh::loadgen {

// A request on an HTTP/2 session. Its channel owns it, and removes it before destroying it.
struct Http2Stream {
  enum class State : std::uint8_t { kIdle, kWaiting, kQueued, kOpen };

  Channel::Listener* listener = nullptr;
  std::function<void()> move_on;  // Adds it to the session that replaces this one.
  std::vector<nghttp2_nv> fields;
  std::string_view body;
  bool withheld = false;
  bool slow = false;

  // The session's.
  State state = State::kIdle;
  std::list<Http2Stream*>::iterator place;  // While it is waiting or queued.
  std::int32_t id = 0;
  int status = 0;
  bool has_head = false;
  std::size_t body_sent = 0;
  std::size_t unread = 0;  // What a slow reader has been sent, and has not yet made room for.
};

// One HTTP/2 connection, on nghttp2. Requests past the server's limit on streams wait here, in order.
// All that is added between two polls goes out in one write.
class Http2Session final : public std::enable_shared_from_this<Http2Session>, private Link::Receiver {
 public:
  // With `options.narrow`, each stream's window is a slow reader's.
  Http2Session(Network& network, Server& server, DialOptions options);
  Http2Session(const Http2Session&) = delete;
  Http2Session& operator=(const Http2Session&) = delete;
  ~Http2Session();

  [[nodiscard]] bool takes_requests() const { return link_ && !going_away_; }
  void add(Http2Stream& stream);
  void remove(Http2Stream& stream);

 private:
  struct Callbacks;

  void on_open(std::uint16_t local_port) override;
  void on_bytes(std::string_view bytes) override;
  void on_close(const std::optional<Fault>& fault) override;

  void on_header(std::int32_t id, std::string_view name, std::string_view value);
  void on_data(std::int32_t id, std::string_view bytes);
  void on_frame(const nghttp2_frame& frame);
  void on_stream_closed(std::int32_t id, std::uint32_t error);

  Http2Stream* find(std::int32_t id);
  void forget(Http2Stream& stream);
  void flush_soon();
  void flush();
  void open_waiting_streams();
  void open(Http2Stream& stream);
  void make_room_later(std::int32_t id);
  void hand_over_waiting_streams();
  void fail_all(const Fault& fault);

  Network* network_;
  nghttp2_session* session_ = nullptr;
  std::optional<Link> link_;
  std::list<Http2Stream*> waiting_;
  std::unordered_map<std::int32_t, Http2Stream*> open_;
  std::string output_;
  bool narrow_;
  bool has_settings_ = false;
  bool has_served_ = false;  // The server has taken up a request, so a new session would get further.
  bool going_away_ = false;
  bool flush_due_ = false;
};

}  // namespace eleventh::loadgen
