#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <string>

#include "eleventh/asio.h"

namespace eleventh::detail {

using AsioSocket = boost::asio::basic_stream_socket<boost::asio::ip::tcp, AsioExecutor>;

// A non-blocking socket to the first of the host's addresses that answers. Parks; a cancellation point.
// Throws TimedOut or std::system_error.
AsioSocket connect_to(const std::string& host, uint16_t port, Deadline deadline);

}  // namespace eleventh::detail
