// A private PostgreSQL on loopback, which is removed however its owner ends, SIGKILL included.
//
//   ThrowawayPostgres database;
//   PGconn* connection = PQconnectdb(database.url().c_str());
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "support/loopback_port.h"
#include "support/process.h"
#include "support/scratch_folder.h"

namespace eleventh::support {

// Not thread-safe. Starting takes about half a second; nothing is synced to disk.
class ThrowawayPostgres {
 public:
  // `settings` are "name=value". Throws std::runtime_error with the cause if PostgreSQL cannot be started.
  explicit ThrowawayPostgres(std::vector<std::string> settings = {});
  struct StandbyOf {
    const ThrowawayPostgres& primary;
  };
  // A streaming replica, with the same login.
  explicit ThrowawayPostgres(StandbyOf source);
  ~ThrowawayPostgres();
  ThrowawayPostgres(const ThrowawayPostgres&) = delete;
  ThrowawayPostgres& operator=(const ThrowawayPostgres&) = delete;

  // For the superuser, with a random password. Ends in "/postgres", so "?name=value" can be appended.
  std::string url() const { return url_via(port()); }
  // The same login through a proxy on another loopback port.
  std::string url_via(uint16_t port) const;
  uint16_t port() const { return port_.number(); }
  const std::string& password() const { return password_; }

  // Ends every session at once, as a crash would. start() brings the same data back on the same port.
  void stop();
  void start();

 private:
  void prepare_folder();
  void create_cluster();

  std::vector<std::string> settings_;
  std::string password_;
  LoopbackPort port_;  // PostgreSQL cannot pick its own, and must find it free again after stop().
  ScratchFolder folder_;
  std::unique_ptr<Process> janitor_;
  std::unique_ptr<Process> server_;
};

}  // namespace eleventh::support
