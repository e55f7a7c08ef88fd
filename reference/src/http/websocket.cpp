#include "eleventh/http/websocket.h"

#include <fmt/core.h>

#include <boost/asio/io_context.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"
#include "http/connection.h"
#include "http/text.h"
#include "threads/descriptor.h"

namespace eleventh {
namespace detail {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
namespace websocket = boost::beast::websocket;
using boost::system::error_code;
using namespace std::chrono_literals;

// Thrown through Beast's read, which an error code would mark as failed before the close frame is sent.
struct CloseWanted {};

// Beast's view of the connection: a blocking stream.
struct Transport {
  using executor_type = asio::io_context::executor_type;
  // Only for a timer that Beast makes and blocking calls do not use. Streams may outlive static objects.
  static executor_type get_executor() {
    static auto& never_run = *new asio::io_context;
    return never_run.get_executor();
  }

  template <class Buffers>
  size_t read_some(const Buffers& buffers, error_code& error) {
    InputBuffer& input = connection.input;
    error = input.empty() && !fill() ? error_code(asio::error::connection_reset) : error_code();
    const size_t size = asio::buffer_copy(buffers, asio::buffer(input.view().data(), input.view().size()));
    input.consume(size);
    return size;
  }

  template <class Buffers>
  size_t write_some(const Buffers& buffers, error_code& error) {
    try {
      for (const asio::const_buffer part : boost::beast::buffers_range_ref(buffers)) {
        connection.flush_soon({static_cast<const char*>(part.data()), part.size()});
      }
      connection.flush();
      error = {};
      return asio::buffer_size(buffers);
    } catch (const ClientGone&) {
      error = asio::error::broken_pipe;
      return 0;
    }
  }

  // Beast's concepts ask for these, and it never calls them.
  template <class Buffers>
  size_t read_some(const Buffers& buffers);
  template <class Buffers>
  size_t write_some(const Buffers& buffers);

  Connection& connection;
  std::function<bool()> fill;
};

// The session closes the socket, after the after hooks.
[[maybe_unused]] void beast_close_socket(Transport& /*transport*/) {}
void teardown(boost::beast::role_type /*role*/, Transport& transport, error_code& error) {
  transport.connection.socket.shutdown_sending();
  error = {};
}

void check_upgrade(const Request& request, Response& response, const WebSocketOptions& options) {
  if (!equal_ignoring_case(request.header("Upgrade").value_or(""), "websocket")) {
    response.header("Upgrade", "websocket");
    throw StatusError(426, "this route takes only WebSocket connections");
  }
  const std::optional<std::string_view> origin = request.header("Origin");
  if (!origin) return;
  const size_t scheme_end = origin->find("://");
  if (scheme_end != std::string_view::npos &&
      equal_ignoring_case(origin->substr(scheme_end + 3), request.header("Host").value_or(""))) {
    return;
  }
  for (const std::string& allowed : options.allowed_origins) {
    if (allowed == "*" || equal_ignoring_case(allowed, *origin)) return;
  }
  log(LogLevel::warning,
      fmt::format("a WebSocket was refused: its Origin, {:.200}, is neither its Host, {:.200}, nor among "
                  "allowed_origins. A proxy must pass the browser's Host on, as nginx does with "
                  "'proxy_set_header Host $http_host'",
                  *origin, request.header("Host").value_or("")));
  throw StatusError(403, "the WebSocket's origin is not among allowed_origins");
}

}  // namespace

// Beast's stream is used by one thread at a time. The reader holds the lock too, except while it waits for
// input; there a whole send can take place, just as between two steps of an asynchronous read.
class Conversation {
 public:
  explicit Conversation(Connection& connection) : connection_(connection), owner_(Thread::current()) {
    stream_.emplace(Transport{connection, [this] { return fill(); }});
  }

  bool accept(Response& response, const WebSocketOptions& options) {
    const Request& request = connection_.request;
    http::request<http::empty_body> upgrade;
    upgrade.method_string(request.method());
    upgrade.version(connection_.http11 ? 11 : 10);
    for (const Header& header : request.headers()) upgrade.insert(header.name, header.value);
    stream_->read_message_max(options.max_message);
    stream_->auto_fragment(false);
    stream_->set_option(websocket::stream_base::decorator([&response](websocket::response_type& answer) {
      answer.set(http::field::server, "eleventh");
      for (const auto& [name, value] : response.headers()) answer.insert(name, value);
      if (answer.result_int() >= 200) response.status(static_cast<int>(answer.result_int()));
    }));
    error_code error;
    stream_->accept(upgrade, error);
    return !error;
  }

  bool read(WebSocketMessage& message) {
    if (&Thread::current() != &owner_) throw std::logic_error("only a WebSocket's own thread may receive");
    const std::lock_guard lock(mutex_);
    if (!open()) return false;
    if (message.data.capacity() > 4096) message = {};
    message.data.clear();
    auto buffer = asio::dynamic_buffer(message.data);
    error_code error;
    try {
      stream_->read(buffer, error);
    } catch (const CloseWanted&) {
      return false;
    }
    message.binary = stream_->got_binary();
    return !error;
  }

  bool send(std::string_view data, bool binary) {
    if (!binary && !websocket::detail::check_utf8(data.data(), data.size())) {
      throw std::invalid_argument("a text message must be UTF-8; use send_binary()");
    }
    // A sender that gave up halfway through a frame would ruin the connection for everyone.
    const CancelShield shield;
    const std::lock_guard lock(mutex_);
    if (!open()) return false;
    error_code error;
    stream_->binary(binary);
    stream_->write(asio::const_buffer(data.data(), data.size()), error);
    if (error) owner_.unpark();
    return !error;
  }

  void request_close(uint16_t code, std::string_view reason) {
    constexpr size_t kLongestReason = websocket::reason_string::static_capacity;
    if (!websocket::detail::is_valid_close_code(code) || reason.size() > kLongestReason) {
      throw std::invalid_argument("a close needs a valid code, and a reason of at most 123 bytes");
    }
    std::string text = as_utf8(std::string(reason));
    // A replacement is longer than the byte that it stands for.
    while (text.size() > kLongestReason || !websocket::detail::check_utf8(text.data(), text.size()))
      text.pop_back();
    const std::lock_guard lock(mutex_);
    if (!open()) return;
    close_reason_.emplace(static_cast<websocket::close_code>(code), text);
    owner_.unpark();
  }

  bool open() {
    const std::lock_guard lock(mutex_);
    return stream_ && stream_->is_open() && !close_reason_ && !connection_.server.streams_must_end();
  }

  void finish(websocket::close_code code) noexcept {
    const CancelShield shield;
    const std::lock_guard lock(mutex_);
    if (connection_.server.streams_must_end()) code = websocket::going_away;
    if (!close_reason_) close_reason_.emplace(code);
    closing_deadline_ = deadline_after(1s);
    error_code ignored;
    if (stream_->is_open()) stream_->close(*close_reason_, ignored);
    stream_.reset();
  }

 private:
  // Called by Beast with the lock held. False if no more input will come.
  bool fill() {
    const Duration idle = forever_if_zero(connection_.server.options.idle_timeout);
    const Deadline dead_at = std::min(closing_deadline_, deadline_after(idle));
    Deadline ping_at = idle == kForever ? kNever : deadline_after(idle / 2);
    try {
      for (Deadline now = Clock::now(); now < dead_at; now = Clock::now()) {
        if (closing_deadline_ == kNever && !open()) throw CloseWanted();
        if (now >= ping_at) {
          ping_at = kNever;
          error_code ignored;
          stream_->ping({}, ignored);
        }
        if (!wait_for_input(std::min(ping_at, dead_at))) continue;
        if (const std::optional<size_t> size = connection_.try_receive()) return *size > 0;
      }
    } catch (const std::system_error&) {
      // A reset.
    }
    return false;
  }

  bool wait_for_input(Deadline deadline) {
    this_thread::check_cancelled();
    const Descriptor::Watch watch(connection_.socket.descriptor(), Ready::read);
    mutex_.unlock();
    owner_.park("a WebSocket message", deadline);
    mutex_.lock();
    return watch.fired();
  }

  Connection& connection_;  // These two may be used only while there is a stream.
  Thread& owner_;
  Mutex mutex_;
  std::optional<websocket::stream<Transport, false>> stream_;
  std::optional<websocket::close_reason> close_reason_;
  Deadline closing_deadline_ = kNever;
};

}  // namespace detail

void WebSocket::receive(const std::function<void(const WebSocketMessage&)>& handle) {
  for (WebSocketMessage message; conversation_->read(message);) {
    Context context(detail::Thread::current().activity);
    handle(message);
  }
}

bool WebSocket::send(std::string_view text) const { return conversation_->send(text, false); }
bool WebSocket::send_binary(std::string_view bytes) const { return conversation_->send(bytes, true); }
void WebSocket::close(uint16_t code, std::string_view reason) const {
  conversation_->request_close(code, reason);
}
bool WebSocket::open() const { return conversation_->open(); }

void Exchange::websocket(const std::function<void(WebSocket&)>& converse) { websocket({}, converse); }

void Exchange::websocket(const WebSocketOptions& options, const std::function<void(WebSocket&)>& converse) {
  detail::check_upgrade(request_, response_, options);
  begin_long_send();
  connection_.keep_alive = false;
  // Other threads write too, so this one must not flush behind their backs.
  const detail::Override no_hook(detail::Thread::current().park_hook, nullptr);
  const auto conversation = std::make_shared<detail::Conversation>(connection_);
  if (!conversation->accept(response_, options)) return;
  try {
    WebSocket socket(conversation);
    converse(socket);
  } catch (...) {
    conversation->finish(boost::beast::websocket::internal_error);
    throw;
  }
  conversation->finish(boost::beast::websocket::normal);
}

}  // namespace eleventh
