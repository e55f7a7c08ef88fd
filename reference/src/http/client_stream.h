// An outbound socket, with or without TLS, as one of Asio's synchronous streams whose calls park.
//
// Only the waits pass through Asio's thread. Ciphers and parsing run on the caller's carrier, so they use
// every core.
#pragma once

#include <boost/asio/ssl/stream.hpp>
#include <optional>

#include "threads/connect.h"
#include "threads/thread.h"

namespace eleventh::detail {

class ParkingSocket {
 public:
  using executor_type = AsioExecutor;
  using lowest_layer_type = AsioSocket::lowest_layer_type;

  explicit ParkingSocket(AsioSocket socket) : socket_(std::move(socket)) {}

  lowest_layer_type& lowest_layer() { return socket_.lowest_layer(); }

  template <class Buffers>
  size_t read_some(const Buffers& buffers, boost::system::error_code& error) {
    // An answer is rarely there as soon as its request has gone.
    return transfer(std::exchange(has_just_written_, false), AsioSocket::wait_read, "an HTTP response", error,
                    [&] { return socket_.read_some(buffers, error); });
  }

  template <class Buffers>
  size_t write_some(const Buffers& buffers, boost::system::error_code& error) {
    has_just_written_ = true;
    return transfer(false, AsioSocket::wait_write, "an HTTP server to read", error,
                    [&] { return socket_.write_some(buffers, error); });
  }

  bool has_input() {
    char byte = 0;
    boost::system::error_code error;
    socket_.receive(boost::asio::buffer(&byte, 1), AsioSocket::message_peek, error);
    return error != boost::asio::error::would_block;
  }

  Deadline deadline = kNever;

 private:
  template <class Try>
  size_t transfer(bool wait_first, AsioSocket::wait_type readiness, const char* awaited,
                  boost::system::error_code& error, const Try& attempt) {
    // A peer that never makes it wait must neither outlast the deadline nor keep the carrier.
    share_carrier();
    this_thread::check_cancelled();
    if (Clock::now() >= deadline) throw TimedOut(std::string("timed out waiting for ") + awaited);
    for (bool wait = wait_first;; wait = true) {
      if (wait) socket_.async_wait(readiness, blocking.until(deadline).waiting_for(awaited));
      const size_t size = attempt();
      if (error != boost::asio::error::would_block) return size;
    }
  }

  AsioSocket socket_;
  bool has_just_written_ = false;
};

class ClientStream {
 public:
  explicit ClientStream(AsioSocket connected) : socket(std::move(connected)) {}

  template <class Buffers>
  size_t read_some(const Buffers& buffers, boost::system::error_code& error) {
    return tls ? tls->read_some(buffers, error) : socket.read_some(buffers, error);
  }
  template <class Buffers>
  size_t write_some(const Buffers& buffers, boost::system::error_code& error) {
    return tls ? tls->write_some(buffers, error) : socket.write_some(buffers, error);
  }
  // Asio's concepts ask for these, which nothing calls.
  template <class Buffers>
  size_t read_some(const Buffers& buffers);
  template <class Buffers>
  size_t write_some(const Buffers& buffers);

  ParkingSocket socket;
  std::optional<boost::asio::ssl::stream<ParkingSocket&>> tls;
};

}  // namespace eleventh::detail
