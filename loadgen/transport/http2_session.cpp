#include "loadgen/transport/http2_session.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <utility>

#include "loadgen/transport/read_buffer.h"

namespace eleventh::loadgen {
namespace {

using StreamState = Http2Stream::State;

// So large that flow control never holds the server back.
constexpr std::int32_t kOpenWindow = (1 << 30) - 1;

std::string_view text_of(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

}  // namespace

struct Http2Session::Callbacks {
  static Http2Session& self(void* user) { return *static_cast<Http2Session*>(user); }

  static int on_header(nghttp2_session* /*session*/, const nghttp2_frame* frame, const std::uint8_t* name,
                       std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                       std::uint8_t /*flags*/, void* user) {
    self(user).on_header(frame->hd.stream_id, text_of(name, name_size), text_of(value, value_size));
    return 0;
  }

  static int on_data(nghttp2_session* /*session*/, std::uint8_t /*flags*/, std::int32_t id,
                     const std::uint8_t* data, std::size_t size, void* user) {
    self(user).on_data(id, text_of(data, size));
    return 0;
  }

  static int on_frame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* user) {
    self(user).on_frame(*frame);
    return 0;
  }

  static int on_stream_closed(nghttp2_session* /*session*/, std::int32_t id, std::uint32_t error,
                              void* user) {
    self(user).on_stream_closed(id, error);
    return 0;
  }

  static ssize_t read_body(nghttp2_session* /*session*/, std::int32_t id, std::uint8_t* buffer,
                           std::size_t room, std::uint32_t* flags, nghttp2_data_source* /*source*/,
                           void* user) {
    Http2Stream* stream = self(user).find(id);
    if (stream == nullptr) {
      return NGHTTP2_ERR_DEFERRED;  // It has been reset.
    }
    const std::size_t size = stream->body.copy(reinterpret_cast<char*>(buffer), room, stream->body_sent);
    stream->body_sent += size;
    *flags = stream->body_sent == stream->body.size() ? NGHTTP2_DATA_FLAG_EOF : NGHTTP2_DATA_FLAG_NONE;
    return static_cast<ssize_t>(size);
  }

  static nghttp2_session* new_session(Http2Session& owner) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_option* options = nullptr;
    nghttp2_session* session = nullptr;
    if (nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&options) == 0) {
      nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
      nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
      nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
      nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
      nghttp2_option_set_no_auto_window_update(options, owner.narrow_ ? 1 : 0);
      nghttp2_session_client_new2(&session, callbacks, &owner, options);
    }
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    return session != nullptr ? session : throw std::bad_alloc();
  }
};

Http2Session::Http2Session(Network& network, Server& server, DialOptions options)
    : network_(&network), narrow_(std::exchange(options.narrow, false)) {
  options.http2 = true;
  link_.emplace(network, server, options, static_cast<Link::Receiver&>(*this));
  session_ = Callbacks::new_session(*this);
}

Http2Session::~Http2Session() { nghttp2_session_del(session_); }

void Http2Session::add(Http2Stream& stream) {
  stream.state = StreamState::kWaiting;
  stream.place = waiting_.insert(waiting_.end(), &stream);
  flush_soon();
}

void Http2Session::remove(Http2Stream& stream) {
  if (stream.state == StreamState::kOpen) {
    nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, stream.id, NGHTTP2_CANCEL);
    flush_soon();
  }
  forget(stream);
}

void Http2Session::on_open(std::uint16_t local_port) {
  const auto window = static_cast<std::uint32_t>(narrow_ ? kSlowReadSize : kOpenWindow);
  const std::array<nghttp2_settings_entry, 2> settings{
      {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}, {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, window}}};
  nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, kOpenWindow);
  for (Http2Stream* stream : waiting_) {
    stream->listener->on_connected(local_port);
  }
  flush();
}

void Http2Session::on_bytes(std::string_view bytes) {
  const auto alive = shared_from_this();
  if (!has_settings_ && (bytes.starts_with("HTTP/") || bytes.starts_with('<'))) {
    fail_all({Failure::kProtocol, std::string(kNoHttp2)});
    return;
  }
  const ssize_t used =
      nghttp2_session_mem_recv(session_, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  if (used < 0) {
    fail_all({Failure::kProtocol,
              fmt::format("the reply is not valid HTTP/2: {}", nghttp2_strerror(static_cast<int>(used)))});
    return;
  }
  flush();
  if (link_ && nghttp2_session_want_read(session_) == 0) {
    fail_all({Failure::kProtocol, "the reply is not valid HTTP/2"});
  }
}

void Http2Session::on_close(const std::optional<Fault>& fault) {
  const auto alive = shared_from_this();
  going_away_ = true;
  if (has_served_) {
    hand_over_waiting_streams();
  }
  const char* when = has_settings_ ? "connection closed mid-response" : "connection closed with no response";
  fail_all(fault.value_or(Fault{Failure::kBroken, when}));
}

void Http2Session::on_header(std::int32_t id, std::string_view name, std::string_view value) {
  Http2Stream* stream = find(id);
  if (stream == nullptr) {
    return;
  }
  if (name == ":status") {
    std::from_chars(value.begin(), value.end(), stream->status);
  } else if (stream->status >= 200) {
    stream->listener->on_field(name, value);
  }
}

void Http2Session::on_data(std::int32_t id, std::string_view bytes) {
  Http2Stream* stream = find(id);
  if (stream != nullptr) {
    stream->listener->on_body(bytes);
  }
  if (!narrow_) {
    return;
  }
  nghttp2_session_consume_connection(session_, bytes.size());
  if (stream == nullptr || !stream->slow) {
    nghttp2_session_consume_stream(session_, id, bytes.size());
  } else if (std::exchange(stream->unread, stream->unread + bytes.size()) == 0) {
    make_room_later(id);
  }
}

void Http2Session::on_frame(const nghttp2_frame& frame) {
  has_settings_ = has_settings_ || frame.hd.type == NGHTTP2_SETTINGS;
  going_away_ = going_away_ || frame.hd.type == NGHTTP2_GOAWAY;
  has_served_ =
      has_served_ || (frame.hd.type == NGHTTP2_GOAWAY && find(frame.goaway.last_stream_id) != nullptr);
  Http2Stream* stream = find(frame.hd.stream_id);
  if (stream == nullptr || (frame.hd.type != NGHTTP2_HEADERS && frame.hd.type != NGHTTP2_DATA)) {
    return;
  }
  if (!stream->has_head && stream->status >= 200) {
    stream->has_head = has_served_ = true;
    stream->listener->on_head(stream->status);
  }
  if ((frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0) {
    if (stream->body_sent < stream->body.size()) {
      remove(*stream);
    } else {
      forget(*stream);
    }
    stream->listener->on_end();
  }
}

void Http2Session::on_stream_closed(std::int32_t id, std::uint32_t error) {
  Http2Stream* stream = find(id);
  if (stream == nullptr) {
    return;
  }
  forget(*stream);
  const bool refused = error == NGHTTP2_REFUSED_STREAM;
  if (refused && going_away_ && has_served_) {
    stream->listener->on_resent();
    add(*stream);
  } else {
    stream->listener->on_failure({refused ? Failure::kRefused : Failure::kBroken,
                                  fmt::format("HTTP/2 stream reset: {}", nghttp2_http2_strerror(error))},
                                 "");
  }
}

Http2Stream* Http2Session::find(std::int32_t id) {
  const auto found = open_.find(id);
  return found == open_.end() ? nullptr : found->second;
}

void Http2Session::forget(Http2Stream& stream) {
  if (stream.state == StreamState::kOpen) {
    open_.erase(stream.id);
  } else if (stream.state != StreamState::kIdle) {
    waiting_.erase(stream.place);
  }
  stream.state = StreamState::kIdle;
}

void Http2Session::flush_soon() {
  if (has_settings_ && !std::exchange(flush_due_, true)) {
    network_->post([weak = weak_from_this()] {
      if (const auto self = weak.lock()) {
        self->flush_due_ = false;
        self->flush();
      }
    });
  }
}

void Http2Session::flush() {
  // Until the server has stated its limit, a request could be one too many.
  if (has_settings_ && takes_requests()) {
    open_waiting_streams();
  }
  if (going_away_) {
    hand_over_waiting_streams();
  }
  const std::uint8_t* bytes = nullptr;
  output_.clear();
  for (ssize_t size = 0; link_ && (size = nghttp2_session_mem_send(session_, &bytes)) > 0;) {
    output_ += text_of(bytes, static_cast<std::size_t>(size));
  }
  if (!output_.empty()) {
    link_->write(output_);
  }
}

void Http2Session::open_waiting_streams() {
  const std::uint32_t limit =
      nghttp2_session_get_remote_settings(session_, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
  while (!waiting_.empty() && open_.size() < limit && !going_away_) {
    open(*waiting_.front());
  }
  for (auto next = waiting_.rbegin();
       !going_away_ && next != waiting_.rend() && (*next)->state == StreamState::kWaiting; ++next) {
    (*next)->state = StreamState::kQueued;
    (*next)->listener->on_queued(limit);
  }
}

void Http2Session::open(Http2Stream& stream) {
  if (stream.withheld) {
    forget(stream);
    stream.listener->on_ready();
    return;
  }
  const nghttp2_data_provider body{.read_callback = Callbacks::read_body};
  const std::int32_t id =
      nghttp2_submit_request(session_, nullptr, stream.fields.data(), stream.fields.size(),
                             stream.body.empty() ? nullptr : &body, nullptr);
  if (id < 0) {
    going_away_ = true;  // It has used up its stream ids.
    return;
  }
  forget(stream);
  stream.state = StreamState::kOpen;
  stream.id = id;
  stream.status = 0;
  stream.has_head = false;
  stream.body_sent = stream.unread = 0;
  open_.emplace(id, &stream);
}

void Http2Session::make_room_later(std::int32_t id) {
  network_->after(kSlowReadPause, [weak = weak_from_this(), id] {
    const auto self = weak.lock();
    if (Http2Stream* stream = self ? self->find(id) : nullptr) {
      nghttp2_session_consume_stream(self->session_, id, std::exchange(stream->unread, 0));
      self->flush();
    }
  });
}

void Http2Session::hand_over_waiting_streams() {
  while (!waiting_.empty()) {
    Http2Stream& stream = *waiting_.front();
    forget(stream);
    if (has_served_) {
      stream.move_on();
    } else {
      stream.listener->on_failure({Failure::kRefused, "HTTP/2 connection turned away"}, "");
    }
  }
}

void Http2Session::fail_all(const Fault& fault) {
  link_.reset();
  while (!waiting_.empty() || !open_.empty()) {
    Http2Stream& stream = waiting_.empty() ? *open_.begin()->second : *waiting_.front();
    forget(stream);
    stream.listener->on_failure(fault, "");
  }
}

}  // namespace eleventh::loadgen
