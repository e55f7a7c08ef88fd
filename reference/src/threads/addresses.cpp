#include "threads/addresses.h"

#include <array>
#include <system_error>

#include "eleventh/threads/semaphore.h"
#include "eleventh/threads/this_thread.h"
#include "threads/abandonable.h"

namespace eleventh::detail {
namespace {

struct Lookup {
  void run(int flags) {
    const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* first = nullptr;
    failure = getaddrinfo(host.c_str(), port.c_str(), &hints, &first);
    found.reset(first);
  }

  std::string host;
  std::string port;
  int failure = 0;
  Addresses found{nullptr, freeaddrinfo};
};

// Bounds the threads that a stalled resolver can tie up. Never destroyed, as they may outlive main().
Semaphore& lookups_allowed() {
  static Semaphore& permits = *new Semaphore(64);
  return permits;
}

}  // namespace

Addresses resolve(const std::string& host, uint16_t port, Deadline deadline) {
  const auto lookup = std::make_shared<Lookup>(Lookup{host, std::to_string(port)});
  lookup->run(AI_NUMERICHOST);
  if (lookup->failure != 0) {
    const auto permit = std::make_shared<Permit>(lookups_allowed(), deadline - Clock::now());
    if (!start_abandonable([lookup, permit] { lookup->run(0); })->wait_until(deadline)) {
      throw TimedOut("cannot resolve '" + host + "' in time");
    }
  }
  if (lookup->failure != 0) {
    throw std::system_error(std::make_error_code(std::errc::host_unreachable),
                            "cannot resolve '" + host + "' (" + gai_strerror(lookup->failure) + ")");
  }
  return std::move(lookup->found);
}

std::string numeric_host(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

}  // namespace eleventh::detail
