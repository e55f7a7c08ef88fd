#include "conformance/subject/socket.h"

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <optional>
#include <vector>

#include "conformance/base/errors.h"
#include "conformance/base/interrupt.h"

namespace eleventh::conformance {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

asio::io_context& context() {
  thread_local asio::io_context instance(1);
  return instance;
}

// Runs the operation that `start` begins on `socket`. Nothing if `limit` passed first.
template <typename Start>
std::optional<error_code> within(Duration limit, tcp::socket& socket, const Start& start) {
  std::optional<error_code> outcome;
  start([&](const error_code& error) { outcome = error; });
  context().restart();
  context().poll();
  if (!outcome) context().run_for(limit);
  if (outcome) return outcome;
  socket.cancel();
  context().run();
  return outcome == asio::error::operation_aborted ? std::nullopt : outcome;
}

std::vector<tcp::endpoint> endpoints_of(const Address& address) {
  error_code error;
  const auto numeric = asio::ip::make_address(address.host, error);
  if (!error) return {tcp::endpoint(numeric, static_cast<asio::ip::port_type>(address.port))};
  const auto found = tcp::resolver(context()).resolve(address.host, std::to_string(address.port),
                                                      tcp::resolver::numeric_service, error);
  if (error) throw NoJudgement("cannot resolve " + address.host);
  return {found.begin(), found.end()};
}

}  // namespace

struct Socket::Stream : tcp::socket {
  Stream() : tcp::socket(context()) {}
};

void acknowledge_promptly(int descriptor) {
  const int on = 1;
  setsockopt(descriptor, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
}

Socket::Socket(const Address& address, Duration limit) : stream_(std::make_unique<Stream>()) {
  error_code error;
  for (const auto& endpoint : endpoints_of(address)) {
    error = within(limit, *stream_, [&](auto done) {
              stream_->async_connect(endpoint, done);
            }).value_or(asio::error::timed_out);
    if (!error) break;
    close(/*reset=*/true);
  }
  if (error == asio::error::no_descriptors)
    throw NoJudgement("the suite is out of file descriptors; raise `ulimit -n` to 2,048");
  if (error == boost::system::errc::address_not_available)
    throw NoJudgement("the suite is out of local ports");
  std::ignore = stream_->set_option(tcp::no_delay(true), error);
  std::ignore = stream_->non_blocking(true, error);
}

Socket::~Socket() { close(/*reset=*/true); }

bool Socket::open() const { return stream_->is_open(); }

void Socket::write(std::string_view bytes) const {
  error_code error;
  bytes.remove_prefix(asio::write(*stream_, asio::buffer(bytes), error));
  if (error == asio::error::would_block) {
    std::ignore = stream_->non_blocking(false, error);
    asio::write(*stream_, asio::buffer(bytes), error);
    std::ignore = stream_->non_blocking(true, error);
  }
  acknowledge_promptly(stream_->native_handle());
}

void Socket::finish_writing() const {
  error_code ignored;
  std::ignore = stream_->shutdown(tcp::socket::shutdown_send, ignored);
}

bool Socket::readable(Duration wait) const {
  const bool ready =
      open() && within(wait, *stream_, [&](auto done) { stream_->async_wait(tcp::socket::wait_read, done); });
  stop_if_interrupted();
  return ready;
}

bool Socket::read(std::string& into, Duration wait) {
  stop_if_interrupted();
  if (!open()) return false;
  std::array<char, 65536> buffer;  // NOLINT(*-member-init): the read fills what is used.
  error_code error;
  auto size = stream_->read_some(asio::buffer(buffer), error);
  while (error == asio::error::would_block) {
    if (wait == Duration::zero() || !readable(wait)) return false;
    size = stream_->read_some(asio::buffer(buffer), error);
  }
  into.append(buffer.data(), size);
  if (error) close(/*reset=*/true);
  return true;
}

void Socket::close(bool reset) {
  error_code ignored;
  std::ignore = stream_->set_option(tcp::socket::linger(reset, 0), ignored);
  std::ignore = stream_->close(ignored);
}

}  // namespace eleventh::conformance
