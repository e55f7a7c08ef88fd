#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <optional>
#include <string>

#include "loadgen/base/clock.h"

namespace eleventh::loadgen {

struct Server {
  boost::asio::io_context* context = nullptr;
  std::string host;
  boost::asio::ip::tcp::endpoint endpoint;
  std::optional<boost::asio::ssl::context> tls;
  std::optional<Duration> quickest_connect;
};

// Throws NoJudgement if `error` says that this machine has run out of descriptors, ports or memory.
void throw_if_own_limit(const boost::system::error_code& error);

}  // namespace eleventh::loadgen
