#include "threads/addresses.h"

#include <array>
#include <system_error>

#include "eleventh/threads/offload.h"

namespace eleventh::detail {

Addresses resolve(const std::string& host, uint16_t port) {
  addrinfo* found = nullptr;
  const auto look_up = [&](int flags) {
    const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    return getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found);
  };
  const int failure = look_up(AI_NUMERICHOST) == 0 ? 0 : offload([&] { return look_up(0); });
  if (failure != 0) {
    throw std::system_error(std::make_error_code(std::errc::host_unreachable),
                            "cannot resolve '" + host + "' (" + gai_strerror(failure) + ")");
  }
  return {found, freeaddrinfo};
}

std::string numeric_host(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

}  // namespace eleventh::detail
