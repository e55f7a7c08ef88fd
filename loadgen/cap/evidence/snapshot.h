// What can be seen of a service from outside its HTTP, at one instant. Plain values, from any source.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace eleventh::loadgen::cap {

// A server's connections to one place.
struct Link {
  std::string address;  // "host:port", or the path of a Unix socket.
  int port = 0;
  int open = 0;
  std::uint64_t bytes_sent = 0;  // Over TCP, by the connections that are open.
  std::uint64_t bytes_received = 0;
  std::optional<std::size_t> server;  // Where it leads, if that is on this machine.
};

// The processes behind one listening socket.
struct Server {
  std::string address;  // ":port", or the path of a Unix socket.
  int port = 0;
  std::string program;  // Empty if permissions hide its processes.
  std::vector<int> processes;
  std::map<int, std::uint64_t> threads;  // The nanoseconds that each has run.

  int connections = 0;  // Made to it, accepted or not.
  int queued = 0;       // Not accepted yet.
  int unread = 0;       // Accepted, with a request that it has not read.
  int closed = 0;       // Lately, as far as the kernel remembers.
  std::uint64_t bytes_sent = 0;

  int descriptors = 0;  // Of the process that is nearest to its limit.
  int descriptor_limit = 0;
  int lock_waiters = 0;  // Its processes that wait for a lock on a file.
  bool locks_session_file = false;
  std::vector<Link> links;
};

// Connections in pg_stat_activity that look alike.
struct Sessions {
  std::string application;
  std::string state;  // Empty if the role may not see it.
  std::string query;  // With its literals masked.
  int count = 0;
};
using SessionGroups = std::map<std::string, Sessions>;  // Keyed by what makes them alike.

// One row of PgBouncer's SHOW POOLS.
struct PoolerPool {
  std::string database;
  int clients_waiting = 0;
  int servers_active = 0;
};

struct DatabaseState {
  SessionGroups sessions;                          // Of the database that was named.
  std::map<std::string, SessionGroups> elsewhere;  // Of the server's others.
  std::vector<PoolerPool> pools;
  int port = 0;
  std::string error;
};

struct Snapshot {
  std::vector<Server> servers;       // All that listen on this machine.
  std::optional<std::size_t> entry;  // The one that users connect to.
  std::map<std::string, double> gauges;
  std::optional<DatabaseState> database;
  std::vector<std::string> gaps;  // What could not be seen, and why.
};

struct Evidence {
  std::optional<Snapshot> before;
  std::vector<Snapshot> alone;
  std::optional<Snapshot> loaded;
  std::optional<Snapshot> after;
  int users = 0;  // Who were asking when `loaded` was taken.
};

// One place to look.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  // Returns within a few seconds, whatever state the service is in. A failure goes into the snapshot.
  // After a request to stop, the snapshot may be left incomplete.
  virtual void add_to(Snapshot& snapshot, const std::stop_token& stop) = 0;
};

}  // namespace eleventh::loadgen::cap
