#include "loadgen/cap/inspector.h"

#include <fmt/format.h>

#include <utility>

namespace eleventh::loadgen::cap {
namespace {

// Without a terminal there is no status line, so a log gets a line this often.
constexpr Duration kLongestSilence = 5s;

}  // namespace

void Inspector::look(Moment moment, int users) {
  Snapshot snapshot;
  for (const std::unique_ptr<Source>& source : *sources_) {
    source->add_to(snapshot);
  }
  cpu_.follow(snapshot);
  switch (moment) {
    case Moment::kBefore:
      evidence_.before = std::move(snapshot);
      break;
    case Moment::kAlone:
      evidence_.alone.push_back(std::move(snapshot));
      break;
    case Moment::kLoaded:
      evidence_.loaded = std::move(snapshot);
      evidence_.users = users;
      break;
    case Moment::kAfter:
      evidence_.after = std::move(snapshot);
      break;
  }
}

void Inspector::say(std::string_view label, std::string_view text) {
  progress_->line(fmt::format("  {:<13} {}", label, text));
  last_said_ = Clock::now();
}

void Inspector::tick(int users) {
  const Instant now = Clock::now();
  const auto state = [&] {
    return fmt::format("{} asking, {:.0f} s so far", std::max(users, 1), to_seconds(now - started_));
  };
  if (progress_->wants_status(now)) {
    progress_->status("  " + state());
    last_said_ = now;
  } else if (now - last_said_ > kLongestSilence) {
    say("going on", state());
  }
}

}  // namespace eleventh::loadgen::cap
