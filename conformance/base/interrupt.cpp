#include "conformance/base/interrupt.h"

#include <atomic>
#include <csignal>
#include <tuple>

#include "conformance/base/errors.h"

namespace eleventh::conformance {
namespace {

std::atomic<bool>& flag() {
  static constinit std::atomic<bool> raised = false;
  return raised;
}

}  // namespace

void catch_interrupts() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    std::ignore = std::signal(number, [](int) { flag() = true; });
  }
}

bool interrupted() { return flag(); }

void stop_if_interrupted() {
  if (interrupted()) {
    throw NoJudgement("interrupted");
  }
}

}  // namespace eleventh::conformance
