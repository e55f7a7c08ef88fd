#include "loadgen/transport/byte_stream.h"

#include <netinet/tcp.h>
#include <unistd.h>

#include <algorithm>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <utility>

#include "loadgen/base/text.h"
#include "loadgen/transport/server.h"

namespace eleventh::loadgen {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using TcpSocket = asio::basic_stream_socket<tcp, asio::io_context::executor_type>;

// The last few descriptors are left for libraries and for reading /proc.
constexpr int kSpareDescriptors = 16;

// The server's kernel sizes its send buffer by the segment, which is 64 KiB on loopback.
constexpr int kNarrowSegment = 1400;
constexpr int kNarrowBuffer = 4096;

bool is_ip_address(const std::string& host) {
  error_code error;
  asio::ip::make_address(host, error);
  return !error;
}

class AsioStream final : public ByteStream, public std::enable_shared_from_this<AsioStream> {
 public:
  using Connected = std::function<void(const std::optional<Fault>&)>;

  AsioStream(Server& server, const DialOptions& options)
      : server_(&server), options_(options), socket_(*server.context) {}

  // `done` travels with the operations: kept here, it would keep its owner and this stream alive in a ring.
  void connect(Connected done) override { dial(0, done); }

  [[nodiscard]] std::uint16_t local_port() const override {
    error_code closed;
    return socket_.local_endpoint(closed).port();
  }

  void read_some(std::span<char> buffer, Done done) override {
    if (tls_) {
      tls_->async_read_some(asio::buffer(buffer.data(), buffer.size()), keeping_alive(std::move(done)));
    } else {
      socket_.async_read_some(asio::buffer(buffer.data(), buffer.size()), keeping_alive(std::move(done)));
    }
  }

  void write(std::string_view bytes, Done done) override {
    if (tls_) {
      asio::async_write(*tls_, asio::buffer(bytes), keeping_alive(std::move(done)));
    } else {
      asio::async_write(socket_, asio::buffer(bytes), keeping_alive(std::move(done)));
    }
  }

  std::size_t try_write(std::string_view bytes) override {
    error_code left_to_write;
    return tls_ ? 0 : socket_.write_some(asio::buffer(bytes), left_to_write);
  }

  void close() override {
    closed_ = true;
    close_socket();
  }

 private:
  struct KeepingAlive {
    std::shared_ptr<AsioStream> stream;
    Done done;
    void operator()(error_code error, std::size_t size) const { done(error, size); }
  };

  KeepingAlive keeping_alive(Done done) { return {shared_from_this(), std::move(done)}; }

  void close_socket() {
    error_code ignored;
    ignored = socket_.close(ignored);
  }

  void open_socket() {
    error_code error;
    if (socket_.open(server_->endpoint.protocol(), error)) {
      throw_if_own_limit(error);
      throw boost::system::system_error(error, "cannot open a socket");
    }
    if (socket_.native_handle() >= sysconf(_SC_OPEN_MAX) - kSpareDescriptors) {
      throw_if_own_limit(asio::error::no_descriptors);
    }
    socket_.non_blocking(true);
    socket_.set_option(tcp::no_delay(true));
    socket_.set_option(tcp::socket::linger(true, 0));
    if (options_.narrow) {
      setsockopt(socket_.native_handle(), IPPROTO_TCP, TCP_MAXSEG, &kNarrowSegment, sizeof kNarrowSegment);
      socket_.set_option(tcp::socket::receive_buffer_size(kNarrowBuffer));
    }
  }

  void dial(unsigned attempt, const Connected& done) {
    open_socket();
    const auto self = shared_from_this();
    socket_.async_connect(server_->endpoint, [self, attempt, done, start = Clock::now()](error_code error) {
      self->redial_timer_.reset();
      if (!self->closed_ && !self->socket_.is_open()) {
        self->dial(attempt + 1, done);
      } else {
        self->on_dialed(error, Clock::now() - start, done);
      }
    });
    if (options_.redial && server_->quickest_connect) {
      redial_timer_ = std::make_unique<asio::steady_timer>(*server_->context, redial_delay(attempt));
      redial_timer_->async_wait([self](error_code cancelled) {
        // Among thousands of connections, an answer can wait a long time for its turn in poll().
        error_code unanswered;
        self->socket_.remote_endpoint(unanswered);
        if (!cancelled && unanswered && self->redial_timer_) {
          self->close_socket();
        }
      });
    }
  }

  // It doubles a few times, and differs by port, so that users who were dropped together come back apart.
  [[nodiscard]] Duration redial_delay(unsigned attempt) const {
    constexpr unsigned kMostDoublings = 3;
    constexpr int kSpreadSteps = 61;
    const Duration overdue = 3 * *server_->quickest_connect + 10ms;
    const Duration spread = 2 * overdue * (local_port() % kSpreadSteps) / kSpreadSteps;
    return (overdue + spread) * (1U << std::min(attempt, kMostDoublings));
  }

  void on_dialed(const error_code& error, Duration took, const Connected& done) {
    if (error || closed_) {
      done(Fault{Failure::kConnect, fault_of(error).reason});
      return;
    }
    server_->quickest_connect = std::min(server_->quickest_connect.value_or(took), took);
    if (server_->tls) {
      shake_hands(done);
    } else {
      done(std::nullopt);
    }
  }

  void shake_hands(const Connected& done) {
    tls_ = std::make_unique<asio::ssl::stream<TcpSocket&>>(socket_, *server_->tls);
    SSL* ssl = tls_->native_handle();
    if (!is_ip_address(server_->host)) {
      SSL_ctrl(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, server_->host.data());
    }
    const std::string_view protocol = options_.http2 ? "\x02h2" : "\x08http/1.1";
    SSL_set_alpn_protos(ssl, reinterpret_cast<const unsigned char*>(protocol.data()), protocol.size());
    tls_->async_handshake(
        asio::ssl::stream_base::client,
        [self = shared_from_this(), done](error_code error) { done(self->handshake_fault(error)); });
  }

  [[nodiscard]] std::optional<Fault> handshake_fault(const error_code& error) const {
    SSL* ssl = tls_->native_handle();
    if (!error) {
      const unsigned char* chosen = nullptr;
      unsigned size = 0;
      SSL_get0_alpn_selected(ssl, &chosen, &size);
      return options_.http2 && size == 0 ? std::optional(Fault{Failure::kProtocol, std::string(kNoHttp2)})
                                         : std::nullopt;
    }
    if (const long verdict = SSL_get_verify_result(ssl);
        verdict != X509_V_OK && SSL_get_verify_mode(ssl) != 0) {
      return Fault{Failure::kProtocol, std::string("certificate not trusted (") +
                                           X509_verify_cert_error_string(verdict) +
                                           "); give --cacert FILE, or --insecure"};
    }
    if (error.category() == asio::error::get_ssl_category() &&
        ERR_GET_REASON(static_cast<unsigned>(error.value())) == SSL_R_TLSV1_ALERT_NO_APPLICATION_PROTOCOL) {
      return Fault{Failure::kProtocol, std::string(options_.http2 ? kNoHttp2 : kOnlyHttp2)};
    }
    return is_end_of_stream(error) ? Fault{Failure::kBroken, "connection closed in the TLS handshake"}
                                   : fault_of(error);
  }

  Server* server_;
  DialOptions options_;
  bool closed_ = false;
  TcpSocket socket_;
  std::unique_ptr<asio::ssl::stream<TcpSocket&>> tls_;
  std::unique_ptr<asio::steady_timer> redial_timer_;
};

}  // namespace

std::shared_ptr<ByteStream> ByteStream::create(Server& server, const DialOptions& options) {
  return std::make_shared<AsioStream>(server, options);
}

// Many servers close without a TLS goodbye. HTTP's own framing still reveals a cut body.
bool is_end_of_stream(const error_code& error) {
  return error == asio::error::eof || error == asio::ssl::error::stream_truncated;
}

Fault fault_of(const error_code& error) {
  throw_if_own_limit(error);
  if (error.category() == asio::error::get_ssl_category()) {
    const char* reason = ERR_reason_error_string(static_cast<unsigned>(error.value()));
    return {Failure::kProtocol, std::string("TLS failed: ") + (reason != nullptr ? reason : "unknown error")};
  }
  return {Failure::kBroken, is_end_of_stream(error) ? "connection closed" : to_lower(error.message())};
}

}  // namespace eleventh::loadgen
