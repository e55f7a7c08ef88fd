#pragma once

#include <string>

#include "eleventh/threads/virtual_thread.h"

namespace eleventh::detail {

// Warns of a part that has been given work, and that nobody starts. For one thread at a time.
class StartReminder {
 public:
  explicit StartReminder(std::string warning) : warning_(std::move(warning)) {}
  ~StartReminder() { thread_.cancel(); }

  void arm();
  void cancel() { thread_.cancel(); }

 private:
  const std::string warning_;
  bool armed_ = false;
  VirtualThread thread_;
};

}  // namespace eleventh::detail
