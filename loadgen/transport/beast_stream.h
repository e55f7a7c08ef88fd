#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/beast/core/bind_handler.hpp>
#include <boost/beast/core/buffers_prefix.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/role.hpp>
#include <memory>
#include <string>
#include <utility>

#include "loadgen/transport/byte_stream.h"

namespace eleventh::loadgen {

// A ByteStream as Beast wants it, so that Beast is compiled once for plain and TLS connections.
class BeastStream {
 public:
  using executor_type = boost::asio::io_context::executor_type;

  BeastStream(boost::asio::io_context& context, std::shared_ptr<ByteStream> stream)
      : executor_(context.get_executor()), stream_(std::move(stream)) {}

  [[nodiscard]] executor_type get_executor() const { return executor_; }

  template <typename Buffers, typename Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    const boost::asio::mutable_buffer first = boost::beast::buffers_front(buffers);
    stream_->read_some({static_cast<char*>(first.data()), first.size()},
                       copyable(std::forward<Handler>(handler), nullptr));
  }

  template <typename Buffers, typename Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    const auto bytes = std::make_shared<std::string>(boost::beast::buffers_to_string(buffers));
    stream_->write(*bytes, copyable(std::forward<Handler>(handler), bytes));
  }

  friend void beast_close_socket(BeastStream& stream) { stream.stream_->close(); }

  // The close frames have been exchanged, and the channel closes the connection.
  template <typename Handler>
  friend void async_teardown(boost::beast::role_type /*role*/, BeastStream& stream, Handler&& handler) {
    boost::asio::post(stream.executor_, boost::beast::bind_front_handler(std::forward<Handler>(handler),
                                                                         boost::system::error_code()));
  }

 private:
  template <typename Handler>
  static ByteStream::Done copyable(Handler&& handler, const std::shared_ptr<std::string>& kept) {
    const auto shared = std::make_shared<std::decay_t<Handler>>(std::forward<Handler>(handler));
    return [shared, kept](boost::system::error_code error, std::size_t size) { (*shared)(error, size); };
  }

  executor_type executor_;
  std::shared_ptr<ByteStream> stream_;
};

}  // namespace eleventh::loadgen
