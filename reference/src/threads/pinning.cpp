#include "threads/pinning.h"

#include <fmt/core.h>

#include <array>
#include <csignal>

#include "threads/carrier.h"
#include "threads/stack_trace.h"

namespace eleventh::detail {
namespace {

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

void install_handler() {
  record_stack(sample.frames);  // Loads the unwinder, which a signal handler must not.
  struct sigaction handling{};
  handling.sa_handler = take_sample;
  handling.sa_flags = SA_RESTART | SA_ONSTACK;
  sigaction(kSampleSignal, &handling, nullptr);
}

}  // namespace

std::optional<Pinning> sample_pinning(Carrier& carrier, uint64_t turn, Duration patience) {
  static constinit std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  install_handler();
  sample.taken = false;
  sample.wanted_from = &carrier;
  pthread_kill(carrier.native_handle(), kSampleSignal);
  const Deadline deadline = deadline_after(patience);
  while (!sample.taken) {
    const bool give_up = Clock::now() > deadline || carrier.turn() != turn;
    if (give_up && sample.wanted_from.exchange(nullptr) != nullptr) return std::nullopt;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (sample.turn != turn) return std::nullopt;  // Another thread would get the blame.
  return Pinning{fmt::format("virtual thread '{}'{}{}", sample.name.data(),
                             sample.activity[0] != '\0' ? " during " : "", sample.activity.data()),
                 std::vector(sample.frames.begin(), sample.frames.begin() + sample.depth)};
}

}  // namespace eleventh::detail
