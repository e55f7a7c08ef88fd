#pragma once

#include <list>

#include "eleventh/http/live_server.h"
#include "eleventh/threads/virtual_thread.h"
#include "reference/adapter/script.h"

namespace eleventh::adapter {

// An app in several versions, behind one port.
struct Versions {
  explicit Versions(Script& owner) : script(owner) {}

  // Runs the version's step, and defines its route.
  AppBuilder builder(const std::string& id);
  // Records `reloaded`.
  void report(const std::string& id, const std::vector<std::string>& left_running);

  Script& script;
  Shutdown shutdown;
  std::optional<LiveServer> server;
  std::list<VirtualThread> reloaders;
};

}  // namespace eleventh::adapter
