#include "threads/stall_listener.h"

#include <mutex>
#include <vector>

namespace eleventh::detail {
namespace {

struct Listeners {
  std::mutex mutex;
  std::vector<const StallListener*> all;
};

// Never destroyed: the watchdog runs on while the process exits.
Listeners& listeners() {
  static Listeners& instance = *new Listeners;
  return instance;
}

}  // namespace

StallListener::StallListener(std::function<void()> rescue) : rescue_(std::move(rescue)) {
  const std::lock_guard lock(listeners().mutex);
  listeners().all.push_back(this);
}

StallListener::~StallListener() {
  const std::lock_guard lock(listeners().mutex);
  std::erase(listeners().all, this);
}

void StallListener::notify_all() {
  const std::lock_guard lock(listeners().mutex);
  for (const StallListener* listener : listeners().all) listener->rescue_();
}

}  // namespace eleventh::detail
