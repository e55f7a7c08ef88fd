#include "loadgen/cap/cause/route.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <map>
#include <set>
#include <string_view>

namespace eleventh::loadgen::cap {
namespace {

bool is_one_of(const std::string& program, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return program.starts_with(name); });
}

const Server& same_server(const Snapshot& snapshot, const Server& server) {
  static const Server none;
  const auto found = std::ranges::find(snapshot.servers, server.address, &Server::address);
  return found == snapshot.servers.end() ? none : *found;
}

std::uint64_t time_run(const Server& server, int thread) {
  const auto found = server.threads.find(thread);
  return found == server.threads.end() ? 0 : found->second;
}

class Tracer {
 public:
  Tracer(const Evidence& evidence, const Snapshot& now)
      : before_(&*evidence.before),
        alone_(evidence.alone.empty() ? before_ : &evidence.alone.back()),
        now_(&now) {}

  Route trace(std::size_t entry) && {
    const Server& server = now_->servers[entry];
    add_hop({entry}, {.arrivals = server.connections - earlier(server).connections});
    for (std::size_t hop = 0; hop < route_.size(); ++hop) {
      follow_links(hop);
    }
    return std::move(route_);
  }

 private:
  [[nodiscard]] const Server& earlier(const Server& server) const { return same_server(*before_, server); }

  void add_hop(const std::set<std::size_t>& instances, Hop hop) {
    Server& sum = hop.server = now_->servers[*instances.begin()];
    sum.queued = sum.unread = sum.lock_waiters = 0;
    sum.processes.clear();
    std::vector<const Server*>& owners = instances_.emplace_back();
    for (const std::size_t index : instances) {
      const Server& server = now_->servers[index];
      const Server& before = earlier(server);
      sum.queued += server.queued;
      sum.unread += server.unread;
      hop.newly_closed += std::max(server.closed - before.closed, 0);
      // A process that listens in two places has its threads and its connections only once.
      if (!server.processes.empty() && !seen_processes_.insert(server.processes.front()).second) {
        continue;
      }
      owners.push_back(&server);
      sum.lock_waiters += server.lock_waiters;
      sum.processes.insert(sum.processes.end(), server.processes.begin(), server.processes.end());
      for (const auto& [thread, time] : server.threads) {
        const std::uint64_t was = time_run(before, thread);
        hop.new_threads += before.threads.contains(thread) ? 0 : 1;
        hop.threads_used += time != was ? 1 : 0;
        hop.main_threads_used += time != was && std::ranges::contains(server.processes, thread) ? 1 : 0;
        hop.threads_woken += time != was && time_run(same_server(*alone_, server), thread) == was ? 1 : 0;
      }
    }
    route_.push_back(std::move(hop));
  }

  [[nodiscard]] std::string peer_of(const Link& link) const {
    return link.server && !now_->servers[*link.server].program.empty() ? now_->servers[*link.server].program
                                                                       : link.address;
  }

  void follow_links(std::size_t hop) {
    std::map<std::string, std::pair<Outflow, std::set<std::size_t>>> peers;
    for (const Server* server : instances_[hop]) {
      const std::vector<Link>& links_before = earlier(*server).links;
      for (const Link& link : server->links) {
        auto& [outflow, instances] = peers[peer_of(link)];
        const auto was = std::ranges::find(links_before, link.address, &Link::address);
        outflow.peer = peer_of(link);
        outflow.port = link.open > outflow.open ? link.port : outflow.port;
        outflow.open += link.open;
        outflow.before += was == links_before.end() ? 0 : was->open;
        outflow.bytes_sent += link.bytes_sent;
        outflow.bytes_received += link.bytes_received;
        if (link.server) {
          instances.insert(*link.server);
        }
      }
    }
    for (auto& [peer, found] : peers) {
      auto& [outflow, instances] = found;
      if (!instances.empty()) {
        outflow.hop = route_.size();
        add_hop(instances, {.parent = hop, .arrivals = outflow.open, .arrivals_before = outflow.before});
      }
      route_[hop].outflows.push_back(outflow);
    }
    std::ranges::sort(route_[hop].outflows, {}, [](const Outflow& outflow) {
      return std::pair(outflow.before - outflow.open, -outflow.open);
    });
  }

  const Snapshot* before_;
  const Snapshot* alone_;
  const Snapshot* now_;
  Route route_;
  std::vector<std::vector<const Server*>> instances_;  // Of each hop, whose links are its own.
  std::set<int> seen_processes_;
};

}  // namespace

std::string Hop::name() const { return hidden() ? "(hidden) " + server.address : server.program; }

Route trace_route(const Evidence& evidence, const Snapshot& now) {
  return now.entry ? Tracer(evidence, now).trace(*now.entry) : Route{};
}

bool is_proxy(const std::string& program) {
  return is_one_of(program, {"nginx", "openresty", "haproxy", "envoy", "traefik", "caddy", "varnish",
                             "cache-main", "apache2", "httpd", "lighttpd", "squid", "docker-proxy"});
}

bool is_pooler(const std::string& program) {
  return is_one_of(program, {"pgbouncer", "pgpool", "pgcat", "odyssey", "proxysql"});
}

bool is_database(const Outflow& outflow) {
  constexpr std::array kPorts{5432, 6432, 3306, 1433, 1521, 27017};
  return is_pooler(outflow.peer) ||
         is_one_of(outflow.peer, {"postgres", "postmaster", "mysqld", "mariadbd", "mongod"}) ||
         std::ranges::contains(kPorts, outflow.port);
}

}  // namespace eleventh::loadgen::cap
