#pragma once

#include <optional>
#include <string>

#include "loadgen/cap/evidence/snapshot.h"
#include "loadgen/cap/evidence/sockets.h"

namespace eleventh::loadgen::cap {

// The servers on this machine, and the connections between them.
class LinuxSource final : public Source {
 public:
  // Users connect to the numeric `host` and `port`. With a `pid` other than 0, it looks in that process's
  // network namespace, and takes that process for the service if nothing there listens on `port`.
  // Throws UsageError if there is no such process.
  LinuxSource(const std::string& host, int port, int pid);

  void add_to(Snapshot& snapshot, const std::stop_token& stop) override;

 private:
  int port_;
  int pid_;
  std::optional<SocketTable> table_;
  std::string gap_;
};

}  // namespace eleventh::loadgen::cap
