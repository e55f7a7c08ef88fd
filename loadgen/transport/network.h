#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "loadgen/base/clock.h"
#include "loadgen/request/request.h"

namespace boost::asio {
class io_context;
}

namespace eleventh::loadgen {

// An origin, with all that connecting to it takes. It lives as long as its network.
struct Server;

struct ServerAddress {
  std::string ip;
  std::uint16_t port = 0;
};
ServerAddress address_of(const Server& server);

// One thread's Asio event loop, and the servers that it talks to.
class Network {
 public:
  Network();
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network();

  // The first call for an origin blocks to look it up. Throws NoJudgement if that fails, and
  // UsageError if the certificates cannot be read.
  Server& server(const Url& url, const Trust& trust);

  // Runs a batch of what is ready. If nothing is, it first waits for something, until `deadline`.
  void poll(Instant deadline);

  // Both run `task` in a later poll().
  void post(std::function<void()> task);
  void after(Duration delay, std::function<void()> task);

  // The time that poll() has spent waiting.
  [[nodiscard]] Duration idle() const;

  boost::asio::io_context& context();

 private:
  struct Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace eleventh::loadgen
