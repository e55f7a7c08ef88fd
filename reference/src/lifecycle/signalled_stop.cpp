// The stop that a signal begins, and the deadline by which the process ends whatever is stuck.

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "eleventh/lifecycle/shutdown.h"
#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"
#include "threads/abandonable.h"
#include "threads/log_writer.h"
#include "threads/signals.h"
#include "threads/unfinished_threads.h"

namespace eleventh {
namespace {

using namespace std::chrono_literals;

// With the log's last words, these stay within the 2 s that are promised beyond the drain limit.
constexpr Duration kTimeToCleanUp = 1400ms;
constexpr Duration kTimeToReport = 300ms;
constexpr Duration kTimeToExitAfterFailure = 800ms;

struct SignalledStop {
  std::atomic<bool> begun = false;
  std::atomic<bool> awaited = false;
  std::atomic<Deadline> drain_ends = kNever;
  int status = 0;
  Event done;
};
constinit SignalledStop signalled;

void report_what_is_stuck(Deadline began) {
  const std::string part = Shutdown::global().part_being_stopped();
  log(LogLevel::error,
      fmt::format("the process has not ended {:.1f} s after the signal, and exits now; {}\n{}",
                  to_seconds(Clock::now() - began),
                  signalled.done.is_set() ? "its parts have been stopped, but main() is still running"
                  : part.empty()          ? "a start or a reload is holding the stop up"
                                          : "'" + part + "' is still stopping",
                  detail::describe_unfinished_threads(kTimeToReport / 3)));
}

[[noreturn]] void enforce_deadline(Deadline began) {
  Deadline exit_at = deadline_after(kTimeToCleanUp, signalled.drain_ends);
  // What failed to stop will keep its destructor waiting.
  if (signalled.done.wait_until(exit_at) && signalled.status != 0)
    exit_at = std::min(exit_at, deadline_after(kTimeToExitAfterFailure));
  this_thread::sleep_until(exit_at);
  run_logged("reporting what is stuck", [&] {
    detail::start_abandonable([began] { report_what_is_stuck(began); })->wait_for(kTimeToReport);
  });
  flush_log(detail::kLastWordsPatience);
  _exit(1);
}

template <int kSignal>
void stop_everything() {
  if (!signalled.begun.exchange(true)) {
    const Deadline began = Clock::now();
    signalled.drain_ends = deadline_after(Shutdown::global().drain_limit(), began);
    log(LogLevel::info, "stopping");
    detail::start_abandonable([began] { enforce_deadline(began); });
    signalled.status = Shutdown::global().run().empty() ? 0 : 1;
    const bool awaited = signalled.awaited;
    signalled.done.set();
    if (awaited) return;
  }
  flush_log(detail::kLastWordsPatience);
  std::signal(kSignal, SIG_DFL);
  raise(kSignal);
  _exit(128 + kSignal);  // A container's first process is immune to default actions.
}

}  // namespace

Shutdown& Shutdown::global() {
  // Never destroyed: static parts remove themselves while the process exits.
  static Shutdown& instance = []() -> Shutdown& {
    detail::handle_signal(SIGTERM, stop_everything<SIGTERM>);
    detail::handle_signal(SIGINT, stop_everything<SIGINT>);
    return *new Shutdown;
  }();
  return instance;
}

int Shutdown::wait_for_signal(Task announce) {
  signalled.awaited = true;
  global();
  announce();
  signalled.done.wait();
  return signalled.status;
}

Deadline Shutdown::drain_deadline(Duration own_limit) {
  return std::min(deadline_after(own_limit), signalled.drain_ends.load());
}

}  // namespace eleventh
