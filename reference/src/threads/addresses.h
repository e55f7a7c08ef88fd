#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "eleventh/threads/time.h"

namespace eleventh::detail {

// The addresses of a host, at least one. Parks if a name must be looked up; throws TimedOut or
// std::system_error.
std::vector<boost::asio::ip::tcp::endpoint> resolve(const std::string& host, uint16_t port,
                                                    Deadline deadline = kNever);

}  // namespace eleventh::detail
