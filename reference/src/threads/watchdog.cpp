#include "threads/watchdog.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>

#include "eleventh/threads/log.h"
#include "threads/carrier_group.h"
#include "threads/pinning.h"
#include "threads/stack_trace.h"
#include "threads/stall_listener.h"

namespace eleventh::detail {
namespace {

using namespace std::chrono_literals;

// A stall is thus noticed within 20 ms, which leaves time to serve a request within 50.
constexpr Duration kStallTick = 10ms;
constexpr Duration kReportTick = 100ms;
constexpr Duration kTrimInterval = 2s;

void report_pinning(Carrier& carrier, uint64_t turn, Duration stuck_for) {
  const std::optional<Pinning> pinning = sample_pinning(carrier, turn, 1s);
  if (!pinning) return;
  log(LogLevel::warning,
      fmt::format("{} has pinned its carrier for {:.1f} s, and the carrier's other threads wait; use "
                  "eleventh::Mutex for locks, and offload() for computation or foreign blocking calls\n{}",
                  pinning->who, to_seconds(stuck_for), format_stack(pinning->stack)));
}

// Time is counted in ticks that we saw, so a process that was stopped or throttled as a whole is not blamed.
struct Observation {
  uint64_t turn = 0;
  Duration unchanged_for{};
  bool reported = false;
};

}  // namespace

Watchdog::Watchdog(CarrierGroup& group, Duration pinning_threshold)
    : group_(group), threshold_(pinning_threshold) {
  pthread_setname_np(threads_.emplace_back([this] { report_and_trim(); }).native_handle(), "11th-watchdog");
  if (group.carriers().size() > 1)
    pthread_setname_np(threads_.emplace_back([this] { relieve_stalls(); }).native_handle(), "11th-relief");
}

Watchdog::~Watchdog() {
  stop_.set();
  for (std::thread& thread : threads_) thread.join();
}

void Watchdog::report_and_trim() {
  std::vector<Observation> seen(group_.carriers().size());
  Deadline next_trim = deadline_after(kTrimInterval);
  while (!stop_.wait_for(kReportTick)) {
    CarrierGroup::tick();
    for (size_t i = 0; i < seen.size() && threshold_ > Duration::zero(); ++i) {
      Carrier& carrier = *group_.carriers()[i];
      const uint64_t turn = carrier.turn();
      if (turn % 2 == 0 || turn != seen[i].turn) {
        seen[i] = {turn};
        continue;
      }
      seen[i].unchanged_for += kReportTick;
      if (seen[i].unchanged_for >= threshold_ && !std::exchange(seen[i].reported, true)) {
        report_pinning(carrier, turn, seen[i].unchanged_for);
      }
    }
    if (Clock::now() >= next_trim) {
      for (const auto& carrier : group_.carriers()) carrier->trim_stacks_soon();
      group_.stacks().trim();
      malloc_trim(0);
      next_trim = deadline_after(kTrimInterval);
    }
  }
}

void Watchdog::relieve_stalls() {
  const auto& carriers = group_.carriers();
  while (!stop_.wait_for(kStallTick)) {
    for (const auto& carrier : carriers) carrier->check_for_stall();
    const auto stalled = std::ranges::count_if(carriers, [](auto& carrier) { return carrier->stalled(); });
    if (stalled == 0 || stalled == std::ssize(carriers)) continue;
    for (const auto& carrier : carriers) {
      if (!carrier->stalled()) continue;
      for (Fiber* fiber : carrier->give_up_newcomers()) fiber->deal_to(group_.next_carrier());
    }
    StallListener::notify_all();
  }
}

}  // namespace eleventh::detail
