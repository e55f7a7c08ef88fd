#include "loadgen/cap/evidence/linux_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <system_error>
#include <tuple>
#include <unordered_map>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"
#include "loadgen/cap/evidence/processes.h"

namespace eleventh::loadgen::cap {
namespace {

using enum Socket::State;

std::string address_of(const Socket& socket) {
  return socket.tcp() ? fmt::format(":{}", socket.port) : printable(socket.path);
}

// PostgreSQL and PgBouncer name their Unix sockets after their ports.
int port_in(const std::string& path) {
  constexpr std::string_view kPrefix = ".s.PGSQL.";
  const std::size_t at = path.rfind(kPrefix);
  return at == std::string::npos ? 0 : static_cast<int>(std::strtol(&path[at + kPrefix.size()], nullptr, 10));
}

// Joins the table of sockets with the processes that own them.
class Survey {
 public:
  Survey(std::vector<Socket> sockets, const std::stop_token& stop)
      : sockets_(std::move(sockets)), files_(read_open_files(stop)) {
    for (const Socket& socket : sockets_) {
      if (socket.state == kListening) {
        add_listener(socket);
      }
    }
    for (const Socket& socket : sockets_) {
      if (socket.state != kListening) {
        add_inbound(socket);
      }
    }
    const std::vector<int> lock_waiters = read_lock_waiters();
    for (std::size_t index = 0; index < servers_.size() && !stop.stop_requested(); ++index) {
      for (const int pid : processes_[index]) {
        add_process(servers_[index], pid, lock_waiters);
        servers_of_process_[pid].push_back(index);
      }
    }
    for (const Socket& socket : sockets_) {
      if (socket.state == kOpen && !by_address_.contains(address_of(socket))) {
        add_outbound(socket);
      }
    }
  }

  std::vector<Server> servers() && { return std::move(servers_); }

 private:
  [[nodiscard]] const std::vector<int>& owners_of(const Socket& socket) const {
    static const std::vector<int> none;
    const auto found = files_.socket_owners.find(socket.inode);
    return found == files_.socket_owners.end() ? none : found->second;
  }

  void add_listener(const Socket& socket) {
    const auto [entry, added] = by_address_.try_emplace(address_of(socket), servers_.size());
    const std::size_t index = entry->second;
    if (added) {
      servers_.push_back(
          {.address = entry->first, .port = socket.tcp() ? socket.port : port_in(socket.path)});
      processes_.emplace_back();
    }
    servers_[index].queued += static_cast<int>(socket.unread);
    servers_[index].connections += static_cast<int>(socket.queued_peers.size());
    processes_[index].insert(owners_of(socket).begin(), owners_of(socket).end());
    for (const std::uint32_t peer : socket.queued_peers) {
      unix_destinations_[peer] = index;
    }
  }

  void add_inbound(const Socket& socket) {
    // Whichever end closed first remembers the connection.
    const bool by_peer = socket.state == kClosed && !by_address_.contains(address_of(socket));
    const auto found = by_address_.find(by_peer ? fmt::format(":{}", socket.peer_port) : address_of(socket));
    if (found == by_address_.end()) {
      return;
    }
    Server& server = servers_[found->second];
    if (socket.state == kClosed) {
      ++server.closed;
      return;
    }
    ++server.connections;
    server.unread += socket.inode != 0 && socket.unread > 0 ? 1 : 0;
    server.bytes_sent += socket.bytes_sent;
    processes_[found->second].insert(owners_of(socket).begin(), owners_of(socket).end());
    if (socket.tcp()) {
      tcp_destinations_[{socket.host, socket.port}] = found->second;
    } else {
      unix_destinations_[socket.peer_inode] = found->second;
    }
  }

  void add_process(Server& server, int pid, const std::vector<int>& lock_waiters) {
    // The newest is a worker, where a supervisor such as systemd holds the listener too.
    if (std::string program = read_program(pid); !program.empty()) {
      server.program = std::move(program);
    }
    server.processes.push_back(pid);
    for (const auto& [thread, time] : read_threads(pid)) {
      server.threads[thread] = time.running;
    }
    const int limit = read_descriptor_limit(pid);
    if (const int used = files_.counts[pid];
        limit > 0 &&
        (server.descriptor_limit == 0 || limit - used < server.descriptor_limit - server.descriptors)) {
      server.descriptors = used;
      server.descriptor_limit = limit;
    }
    const auto waiters = static_cast<int>(std::ranges::count(lock_waiters, pid));
    server.lock_waiters += waiters;
    server.locks_session_file = server.locks_session_file || (waiters > 0 && files_.has_session_file[pid]);
  }

  [[nodiscard]] std::optional<Link> link_for(const Socket& socket) const {
    if (socket.tcp()) {
      const auto found = tcp_destinations_.find({socket.peer_host, socket.peer_port});
      return Link{.address = fmt::format("{}:{}", socket.peer_host, socket.peer_port),
                  .port = socket.peer_port,
                  .server = found == tcp_destinations_.end() ? std::nullopt : std::optional(found->second)};
    }
    const auto found = unix_destinations_.find(socket.inode);
    if (found == unix_destinations_.end()) {
      return std::nullopt;  // One of a pair, as between a server's own processes.
    }
    const Server& server = servers_[found->second];
    return Link{.address = server.address, .port = server.port, .server = found->second};
  }

  void add_outbound(const Socket& socket) {
    const std::optional<Link> wanted = link_for(socket);
    std::set<std::size_t> owners;
    for (const int pid : owners_of(socket)) {
      owners.insert(servers_of_process_[pid].begin(), servers_of_process_[pid].end());
    }
    for (const std::size_t owner : wanted ? owners : std::set<std::size_t>{}) {
      std::vector<Link>& links = servers_[owner].links;
      auto link = std::ranges::find(links, wanted->address, &Link::address);
      link = link == links.end() ? links.insert(link, *wanted) : link;
      ++link->open;
      link->bytes_sent += socket.bytes_sent;
      link->bytes_received += socket.bytes_received;
    }
  }

  std::vector<Socket> sockets_;
  OpenFiles files_;
  std::vector<Server> servers_;
  std::vector<std::set<int>> processes_;  // Of each server.
  std::map<std::string, std::size_t> by_address_;
  std::map<int, std::vector<std::size_t>> servers_of_process_;
  std::map<std::pair<std::string, int>, std::size_t> tcp_destinations_;
  std::unordered_map<std::uint32_t, std::size_t>
      unix_destinations_;  // By the inode of the end that connected.
};

// The server on `port`, or else the busiest that `pid` is part of, or else the busiest in its namespace.
std::optional<std::size_t> find_entry(const std::vector<Server>& servers, int port, int pid) {
  const std::string address = fmt::format(":{}", port);
  const auto rank = [&](const Server& server) {
    return std::tuple(server.address == address, std::ranges::count(server.processes, pid),
                      server.address.starts_with(':'), server.connections);
  };
  const auto best = std::ranges::max_element(servers, {}, rank);
  if (best == servers.end() || (pid == 0 && best->address != address)) {
    return std::nullopt;
  }
  return best - servers.begin();
}

}  // namespace

LinuxSource::LinuxSource(const std::string& host, int port, int pid) : port_(port), pid_(pid) {
  if (pid != 0 && !std::filesystem::exists(fmt::format("/proc/{}", pid))) {
    throw UsageError(fmt::format("--pid: there is no process {}", pid));
  }
  if (pid == 0 && !is_own_address(host)) {
    gap_ =
        "The service is not on this machine, so its processes were not looked at. For a container, give "
        "--pid.";
    return;
  }
  try {
    table_.emplace(pid);
  } catch (const std::system_error& error) {
    gap_ = fmt::format("The service's sockets could not be read ({}). Run as root to see them.",
                       error.code().message());
  }
}

void LinuxSource::add_to(Snapshot& snapshot, const std::stop_token& stop) {
  if (!table_) {
    snapshot.gaps.push_back(gap_);
    return;
  }
  try {
    snapshot.servers = Survey(table_->read(), stop).servers();
  } catch (const std::system_error& error) {
    snapshot.gaps.push_back(
        fmt::format("The service's sockets could not be read ({}).", error.code().message()));
    return;
  }
  snapshot.entry = find_entry(snapshot.servers, port_, pid_);
  if (!snapshot.entry) {
    snapshot.gaps.push_back(
        fmt::format("No process here listens on port {}. For a container, give --pid.", port_));
  }
}

}  // namespace eleventh::loadgen::cap
