// All that one version of an app starts inside a process that outlives it.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "eleventh/lifecycle/shutdown.h"

namespace eleventh {

struct StopReport {
  std::vector<std::string> failed;        // Parts that threw when asked to stop.
  std::vector<std::string> left_running;  // Threads that the app started and nothing stopped.
};

// What is added to the Shutdown, or started, after its construction belongs to it. Not thread-safe.
class Generation {
 public:
  // May park.
  explicit Generation(Shutdown& shutdown);
  ~Generation();

  // An object that lives until the generation stops.
  template <class T, class... Arguments>
  T& make(Arguments&&... arguments) {
    auto object = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    keep(object);
    return *object;
  }
  void keep(std::shared_ptr<void> object) { objects_.push_back(std::move(object)); }

  // Stops its parts and destroys its objects, each newest first, then logs the threads that are still there.
  // May park.
  StopReport stop();

 private:
  std::vector<std::string> new_threads() const;

  Shutdown& shutdown_;
  Shutdown::Id mark_;
  std::set<uint64_t> earlier_virtual_threads_;
  std::set<std::string> earlier_platform_threads_;
  std::vector<std::shared_ptr<void>> objects_;
  bool stopped_ = false;
};

}  // namespace eleventh
