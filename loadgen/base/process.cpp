#include "loadgen/base/process.h"

#include <sys/resource.h>

#include <atomic>
#include <csignal>

namespace eleventh::loadgen {
namespace {

std::atomic<bool>& interrupt_flag() {
  static constinit std::atomic<bool> flag{false};
  return flag;
}

}  // namespace

void prepare_process() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupt_flag() = true; };
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  action.sa_handler = SIG_IGN;
  sigaction(SIGPIPE, &action, nullptr);

  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
}

bool interrupted() { return interrupt_flag(); }

}  // namespace eleventh::loadgen
