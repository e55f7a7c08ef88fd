#pragma once

#include <functional>

namespace eleventh::detail {

// While this exists, and some carriers are stalled and others are not, the watchdog calls `rescue` every few
// milliseconds, to move what can be moved. It must not park or throw.
class StallListener {
 public:
  explicit StallListener(std::function<void()> rescue);
  // Blocks while `rescue` is running.
  ~StallListener();
  StallListener(const StallListener&) = delete;
  StallListener& operator=(const StallListener&) = delete;

  static void notify_all();

 private:
  const std::function<void()> rescue_;
};

}  // namespace eleventh::detail
