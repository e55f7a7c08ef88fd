#pragma once

#include <string_view>

#include "loadgen/base/progress.h"
#include "loadgen/client/trace.h"

namespace eleventh::loadgen {

// Tells the experiment as it happens: the first users one by one, and later ones in runs.
class Narrator {
 public:
  explicit Narrator(Progress& progress) : progress_(&progress) {}

  void served(const Trace& user, Milestone milestone);
  void say(std::string_view who, std::string_view what);
  void status(Instant now, int served, int waiting, int ever_served);
  void flush();

 private:
  Progress* progress_;
  int told_ = 0;
  int run_size_ = 0;
  int run_first_ = 0;
  int run_last_ = 0;
  Duration run_slowest_{};
};

}  // namespace eleventh::loadgen
