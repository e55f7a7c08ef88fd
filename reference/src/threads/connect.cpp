#include "threads/connect.h"

#include <sys/socket.h>

#include <system_error>

#include "eleventh/threads/tcp_socket.h"
#include "threads/addresses.h"

namespace eleventh {
namespace detail {
namespace {

using boost::asio::ip::tcp;

AsioSocket connect_to(const tcp::endpoint& address, Deadline deadline) {
  // Asio's own open() would let child processes inherit the socket.
  const int descriptor = ::socket(address.protocol().family(), SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (descriptor < 0) throw boost::system::system_error(errno, boost::system::generic_category());
  AsioSocket socket(asio_executor(), address.protocol(), descriptor);
  socket.non_blocking(true);
  socket.set_option(tcp::no_delay(true));
  socket.async_connect(address, blocking.until(deadline).waiting_for("a TCP connection"));
  return socket;
}

}  // namespace

AsioSocket connect_to(const std::string& host, uint16_t port, Deadline deadline) {
  const std::vector<tcp::endpoint> addresses = resolve(host, port, deadline);
  int error = 0;
  for (const tcp::endpoint& address : addresses) {
    // An address that never answers must leave time for the next.
    const Deadline now = Clock::now();
    try {
      return connect_to(address, &address != &addresses.back() ? now + (deadline - now) / 2 : deadline);
    } catch (const boost::system::system_error& failure) {
      error = failure.code().value();
    } catch (const TimedOut&) {
      error = ETIMEDOUT;
    }
  }
  const std::string what = "cannot connect to " + host + ":" + std::to_string(port);
  if (error == ETIMEDOUT) throw TimedOut(what + " in time");
  throw std::system_error(error, std::generic_category(), what);
}

}  // namespace detail

TcpSocket TcpSocket::connect(const std::string& host, uint16_t port, Duration timeout) {
  return TcpSocket(detail::connect_to(host, port, deadline_after(timeout)).release());
}

}  // namespace eleventh
