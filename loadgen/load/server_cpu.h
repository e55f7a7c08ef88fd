#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loadgen/base/clock.h"
#include "loadgen/request/url.h"

namespace eleventh::loadgen {

// Reads from /proc how much CPU a server on this machine uses.
class ServerCpu {
 public:
  struct Reading {
    Instant at;
    double server_seconds = 0;
    double machine_busy_seconds = 0;
    double machine_seconds = 0;
  };

  struct Use {
    double server_cores = 0;
    double machine_busy = 0;  // From 0 to 1.
  };

  // Looks for the processes that listen on the URL's port, if it is loopback.
  explicit ServerCpu(const Url& url);

  [[nodiscard]] Reading read() const;

  // Nothing if the server is elsewhere, or belongs to another user.
  [[nodiscard]] std::optional<Use> since(const Reading& before) const;

 private:
  std::vector<std::string> processes_;  // Their folders in /proc.
};

}  // namespace eleventh::loadgen
