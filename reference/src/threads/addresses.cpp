#include "threads/addresses.h"

#include <boost/asio/io_context.hpp>
#include <system_error>

#include "eleventh/threads/semaphore.h"
#include "eleventh/threads/this_thread.h"
#include "threads/abandonable.h"

namespace eleventh::detail {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

struct Lookup {
  tcp::resolver::results_type found;
  boost::system::error_code error;
};

// Bounds the threads that a stalled resolver can tie up. Never destroyed, as they may outlive main().
Semaphore& lookups_allowed() {
  static Semaphore& permits = *new Semaphore(64);
  return permits;
}

}  // namespace

// Not async_resolve, which cannot be cancelled and looks up one name at a time: a slow one would hold up all.
std::vector<tcp::endpoint> resolve(const std::string& host, uint16_t port, Deadline deadline) {
  boost::system::error_code not_numeric;
  const asio::ip::address address = asio::ip::make_address(host, not_numeric);
  if (!not_numeric) return {{address, port}};

  const auto lookup = std::make_shared<Lookup>();
  const auto permit = std::make_shared<Permit>(lookups_allowed(), deadline - Clock::now());
  const auto look_up = [lookup, permit, host, port] {
    asio::io_context unused;
    lookup->found = tcp::resolver(unused).resolve(host, std::to_string(port), tcp::resolver::numeric_service,
                                                  lookup->error);
  };
  if (!start_abandonable(look_up)->wait_until(deadline))
    throw TimedOut("cannot resolve '" + host + "' in time");
  if (lookup->found.empty()) {
    throw std::system_error(std::make_error_code(std::errc::host_unreachable),
                            "cannot resolve '" + host + "' (" + lookup->error.message() + ")");
  }
  return {lookup->found.begin(), lookup->found.end()};
}

}  // namespace eleventh::detail
