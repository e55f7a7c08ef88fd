#include "loadgen/stall/narrator.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "loadgen/stall/wording.h"

namespace eleventh::loadgen {

void Narrator::served(const Trace& user, Milestone milestone) {
  constexpr int kToldOneByOne = 12;
  const Duration wait = user.wait(user.started);
  if (++told_ <= kToldOneByOne) {
    say(fmt::format("user {}", user.user),
        milestone == Milestone::kNone
            ? "connected"
            : fmt::format("served: {} after {}", name_of(milestone), to_text(wait)));
    return;
  }
  if (run_size_++ == 0) {
    run_first_ = run_last_ = user.user;
    run_slowest_ = wait;
  }
  run_first_ = std::min(run_first_, user.user);
  run_last_ = std::max(run_last_, user.user);
  run_slowest_ = std::max(run_slowest_, wait);
}

void Narrator::say(std::string_view who, std::string_view what) {
  flush();
  progress_->line(fmt::format("  {:<14}{}", who, what));
}

void Narrator::status(Instant now, int served, int waiting, int ever_served) {
  if (progress_->wants_status(now)) {
    progress_->status(
        fmt::format("  {} being served, {} waiting, {} served in all", served, waiting, ever_served));
  }
}

void Narrator::flush() {
  if (const int size = std::exchange(run_size_, 0); size > 0) {
    const std::string who =
        size == 1 ? fmt::format("user {}", run_first_) : fmt::format("users {}-{}", run_first_, run_last_);
    progress_->line(fmt::format("  {:<13} {} served, each within {}", who, size, to_text(run_slowest_)));
  }
}

}  // namespace eleventh::loadgen
