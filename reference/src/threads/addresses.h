#pragma once

#include <netdb.h>

#include <cstdint>
#include <memory>
#include <string>

#include "eleventh/threads/time.h"

namespace eleventh::detail {

using Addresses = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

// The TCP addresses of a host. Parks if a name must be looked up; throws TimedOut or std::system_error.
Addresses resolve(const std::string& host, uint16_t port, Deadline deadline = kNever);

std::string numeric_host(const sockaddr* address, socklen_t size);

}  // namespace eleventh::detail
