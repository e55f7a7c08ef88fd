#include "jobs/start_reminder.h"

#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"

namespace eleventh::detail {

void StartReminder::arm() {
  if (std::exchange(armed_, true)) return;
  thread_ = VirtualThread("start reminder", [this] {
    this_thread::sleep_for(std::chrono::seconds(2));
    log(LogLevel::warning, warning_);
  });
}

}  // namespace eleventh::detail
