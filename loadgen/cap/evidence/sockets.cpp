#include "loadgen/cap/evidence/sockets.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <netdb.h>
#include <sched.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <string_view>
#include <system_error>

namespace eleventh::loadgen::cap {
namespace {

// The kernel's numbers for the states of a socket, which its headers do not export.
constexpr unsigned kEstablished = 1;
constexpr unsigned kTimeWait = 6;
constexpr unsigned kListen = 10;
constexpr std::uint32_t kStates = (1U << kEstablished) | (1U << kTimeWait) | (1U << kListen);

[[noreturn]] void fail(int error) { throw std::system_error(error, std::generic_category()); }

Descriptor checked(int number) {
  if (number < 0) {
    fail(errno);
  }
  return Descriptor(number);
}

Descriptor open_netlink() {
  return checked(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
}

// An older kernel sends a shorter structure, whose missing fields read as zero.
template <typename Value>
Value read_as(std::string_view bytes) {
  Value value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::string_view after(std::string_view bytes, std::size_t size) {
  return bytes.substr(std::min<std::size_t>(NLMSG_ALIGN(size), bytes.size()));
}

void for_each_attribute(std::string_view bytes, const std::function<void(int, std::string_view)>& visit) {
  while (bytes.size() >= sizeof(rtattr)) {
    const auto attribute = read_as<rtattr>(bytes);
    visit(attribute.rta_type, after(bytes.substr(0, attribute.rta_len), sizeof attribute));
    bytes = after(bytes, std::max<std::size_t>(attribute.rta_len, sizeof attribute));
  }
}

template <typename Request>
void dump(int netlink, const Request& request, const std::function<void(std::string_view)>& visit) {
  const struct {
    nlmsghdr header;
    Request body;
  } message{{.nlmsg_len = sizeof message,
             .nlmsg_type = SOCK_DIAG_BY_FAMILY,
             .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
            request};
  if (send(netlink, &message, sizeof message, 0) < 0) {
    fail(errno);
  }
  std::string buffer(std::size_t{64} << 10U, '\0');
  for (;;) {
    const ssize_t size = TEMP_FAILURE_RETRY(recv(netlink, buffer.data(), buffer.size(), 0));
    if (size < 0) {
      fail(errno);
    }
    for (std::string_view rest(buffer.data(), static_cast<std::size_t>(size));
         rest.size() >= sizeof(nlmsghdr);) {
      const auto header = read_as<nlmsghdr>(rest);
      const std::string_view body = after(rest.substr(0, header.nlmsg_len), sizeof header);
      // A family that the kernel was built without has no sockets.
      if (header.nlmsg_type == NLMSG_DONE ||
          (header.nlmsg_type == NLMSG_ERROR && read_as<int>(body) == -ENOENT)) {
        return;
      }
      if (header.nlmsg_type == NLMSG_ERROR) {
        fail(-read_as<int>(body));
      }
      visit(body);
      rest = after(rest, header.nlmsg_len);
    }
  }
}

Socket::State state_of(unsigned state) {
  if (state == kListen) {
    return Socket::State::kListening;
  }
  return state == kEstablished ? Socket::State::kOpen : Socket::State::kClosed;
}

// Both ends of a connection give the same text, even if one sees the address mapped into IPv6.
std::string host_of(int family, const void* address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  const std::string_view host = inet_ntop(family, address, text.data(), text.size());
  constexpr std::string_view kMapped = "::ffff:";
  return std::string(host.starts_with(kMapped) ? host.substr(kMapped.size()) : host);
}

Socket tcp_socket(std::string_view bytes) {
  const auto message = read_as<inet_diag_msg>(bytes);
  Socket socket{.state = state_of(message.idiag_state),
                .inode = message.idiag_inode,
                .unread = message.idiag_rqueue,
                .host = host_of(message.idiag_family, message.id.idiag_src),
                .port = ntohs(message.id.idiag_sport),
                .peer_host = host_of(message.idiag_family, message.id.idiag_dst),
                .peer_port = ntohs(message.id.idiag_dport)};
  for_each_attribute(after(bytes, sizeof message), [&](int type, std::string_view value) {
    if (type == INET_DIAG_INFO) {
      const auto info = read_as<tcp_info>(value);
      socket.bytes_sent = info.tcpi_bytes_sent;
      socket.bytes_received = info.tcpi_bytes_received;
    }
  });
  return socket;
}

Socket unix_socket(std::string_view bytes) {
  const auto message = read_as<unix_diag_msg>(bytes);
  Socket socket{.state = state_of(message.udiag_state), .inode = message.udiag_ino};
  for_each_attribute(after(bytes, sizeof message), [&](int type, std::string_view value) {
    if (type == UNIX_DIAG_NAME && !value.empty()) {
      socket.path =
          value.front() == '\0' ? '@' + std::string(value.substr(1)) : value.substr(0, value.find('\0'));
    } else if (type == UNIX_DIAG_PEER) {
      socket.peer_inode = read_as<std::uint32_t>(value);
    } else if (type == UNIX_DIAG_RQLEN) {
      socket.unread = read_as<unix_diag_rqlen>(value).udiag_rqueue;
    } else if (type == UNIX_DIAG_ICONS) {
      for (; !value.empty(); value = after(value, sizeof(std::uint32_t))) {
        socket.queued_peers.push_back(read_as<std::uint32_t>(value));
      }
    }
  });
  return socket;
}

}  // namespace

SocketTable::SocketTable(int pid) {
  const std::string space = fmt::format("/proc/{}/ns/net", pid);
  if (pid == 0 ||
      std::filesystem::read_symlink(space) == std::filesystem::read_symlink("/proc/self/ns/net")) {
    netlink_ = open_netlink();
    return;
  }
  // A socket stays in the namespace that it was made in, so only a passing thread has to go there.
  netlink_ = std::async(std::launch::async, [&] {
               if (setns(checked(open(space.c_str(), O_RDONLY | O_CLOEXEC)).get(), CLONE_NEWNET) != 0) {
                 fail(errno);
               }
               return open_netlink();
             }).get();
}

std::vector<Socket> SocketTable::read() const {
  std::vector<Socket> sockets;
  for (const std::uint8_t family : std::array<std::uint8_t, 2>{AF_INET, AF_INET6}) {
    const inet_diag_req_v2 request{.sdiag_family = family,
                                   .sdiag_protocol = IPPROTO_TCP,
                                   .idiag_ext = 1U << (INET_DIAG_INFO - 1U),
                                   .idiag_states = kStates};
    dump(netlink_.get(), request, [&](std::string_view bytes) { sockets.push_back(tcp_socket(bytes)); });
  }
  const unix_diag_req request{
      .sdiag_family = AF_UNIX,
      .udiag_states = kStates,
      .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_ICONS | UDIAG_SHOW_RQLEN};
  dump(netlink_.get(), request, [&](std::string_view bytes) {
    if (read_as<unix_diag_msg>(bytes).udiag_type == SOCK_STREAM) {
      sockets.push_back(unix_socket(bytes));
    }
  });
  return sockets;
}

bool is_own_address(const std::string& host) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) {
    return false;
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address(found, freeaddrinfo);
  const Descriptor trial(socket(address->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return bind(trial.get(), address->ai_addr, address->ai_addrlen) == 0;
}

}  // namespace eleventh::loadgen::cap
