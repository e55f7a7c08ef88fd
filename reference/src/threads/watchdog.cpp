#include "threads/watchdog.h"

#include <fmt/core.h>
#include <malloc.h>

#include <array>
#include <csignal>

#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"
#include "threads/carrier_group.h"
#include "threads/stack_trace.h"

namespace eleventh::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTick = 100ms;
constexpr Duration kTrimInterval = 2s;
constexpr int kSampleSignal = SIGURG;  // Ignored by default, and passed on silently by debuggers.

// What a pinned carrier says about itself from inside a signal handler.
struct Sample {
  std::atomic<const Carrier*> wanted_from = nullptr;
  std::atomic<bool> taken = false;
  uint64_t turn = 0;
  std::array<char, 64> name{};
  std::array<char, 200> activity{};
  std::array<void*, kMaxFrames> frames{};
  size_t depth = 0;
};
constinit Sample sample;

template <size_t kSize>
void copy_text(std::string_view text, std::array<char, kSize>& to) {
  to[text.copy(to.data(), kSize - 1)] = '\0';
}

void take_sample(int /*signal*/) {
  const Fiber* fiber = Fiber::current();
  if (fiber == nullptr) return;
  const Carrier* carrier = &fiber->carrier();
  if (!sample.wanted_from.compare_exchange_strong(carrier, nullptr)) return;
  sample.turn = carrier->turn();
  copy_text(fiber->name, sample.name);
  copy_text(fiber->activity, sample.activity);
  sample.depth = record_stack(sample.frames);
  sample.taken = true;
}

void report_pinning(Carrier& carrier, uint64_t turn, Duration stuck_for) {
  sample.taken = false;
  sample.wanted_from = &carrier;
  pthread_kill(carrier.native_handle(), kSampleSignal);
  const Deadline patience = deadline_after(1s);
  while (!sample.taken) {
    const bool give_up = Clock::now() > patience || carrier.turn() != turn;
    if (give_up && sample.wanted_from.exchange(nullptr) != nullptr) return;
    this_thread::sleep_for(1ms);
  }
  if (sample.turn != turn) return;  // It came free meanwhile, and another thread would get the blame.
  log(LogLevel::warning,
      fmt::format(
          "virtual thread '{}'{}{} has pinned its carrier for {:.1f} s, and the carrier's other threads "
          "wait; use eleventh::Mutex for locks, and offload() for computation or foreign blocking calls\n{}",
          sample.name.data(), sample.activity[0] != '\0' ? " during " : "", sample.activity.data(),
          to_seconds(stuck_for), format_stack(std::span(sample.frames).first(sample.depth))));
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
  if (threshold_ > Duration::zero()) {
    record_stack(sample.frames);  // Loads the unwinder, which a signal handler must not.
    struct sigaction handling{};
    handling.sa_handler = take_sample;
    handling.sa_flags = SA_RESTART | SA_ONSTACK;
    sigaction(kSampleSignal, &handling, nullptr);
  }
  thread_ = std::thread([this] { watch(); });
  pthread_setname_np(thread_.native_handle(), "11th-watchdog");
}

Watchdog::~Watchdog() {
  stop_.set();
  thread_.join();
}

void Watchdog::watch() {
  std::vector<Observation> seen(group_.carriers().size());
  Deadline next_trim = deadline_after(kTrimInterval);
  while (!stop_.wait_for(kTick)) {
    CarrierGroup::tick();
    for (size_t i = 0; i < seen.size() && threshold_ > Duration::zero(); ++i) {
      Carrier& carrier = *group_.carriers()[i];
      const uint64_t turn = carrier.turn();
      if (turn % 2 == 0 || turn != seen[i].turn) {
        seen[i] = {turn};
        continue;
      }
      seen[i].unchanged_for += kTick;
      if (seen[i].unchanged_for >= threshold_ && !std::exchange(seen[i].reported, true)) {
        report_pinning(carrier, turn, seen[i].unchanged_for);
      }
    }
    if (Clock::now() >= next_trim) {
      if (group_.stacks().trim()) malloc_trim(0);
      next_trim = deadline_after(kTrimInterval);
    }
  }
}

}  // namespace eleventh::detail
