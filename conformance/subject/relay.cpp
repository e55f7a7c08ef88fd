#include "conformance/subject/relay.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <boost/url/url.hpp>

#include "conformance/base/errors.h"
#include "conformance/base/text.h"
#include "conformance/subject/database.h"
#include "conformance/subject/socket.h"

namespace eleventh::conformance {
namespace {

constexpr int kStopCheckMs = 20;

bool begins_transaction(std::string_view bytes) {
  const auto text = upper_case(bytes);
  return text.find("BEGIN") != std::string::npos || text.find("START TRANSACTION") != std::string::npos;
}

}  // namespace

Relay::Relay(const Database& database)
    : host_(database.host()),
      port_(database.port()),
      listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener_, generic, size) != 0 || listen(listener_, 64) != 0 ||
      getsockname(listener_, generic, &size) != 0) {
    close(listener_);
    throw NoJudgement("the suite cannot listen on loopback");
  }
  boost::urls::url url(database.url());
  url.set_host("127.0.0.1").set_port_number(ntohs(address.sin_port)).set_query("sslmode=disable");
  url_ = std::string(url.buffer());
  acceptor_ = std::jthread([this](const std::stop_token& stop) { accept_all(stop); });
}

Relay::~Relay() {
  acceptor_ = {};
  close(listener_);
}

void Relay::accept_all(const std::stop_token& stop) {
  std::vector<std::jthread> carriers;
  while (!stop.stop_requested()) {
    pollfd watched{listener_, POLLIN, 0};
    const int client =
        poll(&watched, 1, kStopCheckMs) > 0 ? accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC) : -1;
    if (client >= 0) {
      carriers.emplace_back([this, stop, client] {
        try {
          carry(stop, client);
        } catch (const NoJudgement&) {
          // The subject sees a broken connection, and the case is passed over.
        }
        close(client);
      });
    }
  }
}

void Relay::carry(const std::stop_token& stop, int client) {
  std::this_thread::sleep_for(delay_.load());
  const Socket server({host_, port_}, Duration(5000));
  std::array<pollfd, 2> ends{{{client, POLLIN, 0}, {server.descriptor(), POLLIN, 0}}};
  std::array<char, 16384> buffer{};
  while (server.open() && !stop.stop_requested()) {
    if (poll(ends.data(), ends.size(), kStopCheckMs) <= 0) {
      continue;
    }
    const bool from_client = ends[0].revents != 0;
    const auto size = recv(ends[from_client ? 0 : 1].fd, buffer.data(), buffer.size(), 0);
    if (size <= 0 || (from_client && begins_transaction({buffer.data(), buffer.data() + size}) &&
                      armed_.exchange(false))) {
      return;
    }
    send(ends[from_client ? 1 : 0].fd, buffer.data(), size, MSG_NOSIGNAL);
  }
}

}  // namespace eleventh::conformance
