#include "loadgen/cap/inspector.h"

#include <fmt/format.h>

#include <utility>

namespace eleventh::loadgen::cap {
namespace {

// Without a terminal there is no status line, so a log gets a line this often.
constexpr Duration kLongestSilence = 5s;

}  // namespace

void Inspector::begin_look(Moment moment, int users) {
  look_.reset();  // Only one thread at a time may use the sources.
  std::packaged_task<Snapshot(std::stop_token)> gather([sources = sources_](const std::stop_token& stop) {
    Snapshot snapshot;
    for (const std::unique_ptr<Source>& source : *sources) {
      if (!stop.stop_requested()) {
        source->add_to(snapshot, stop);
      }
    }
    return snapshot;
  });
  look_ = Look{moment, users, gather.get_future(), std::jthread(std::move(gather))};
}

bool Inspector::finish_look() {
  if (!look_) {
    return true;
  }
  if (look_->snapshot.wait_for(0s) != std::future_status::ready) {
    return false;
  }
  const Moment moment = look_->moment;
  const int users = look_->users;
  Snapshot snapshot = look_->snapshot.get();
  look_.reset();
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
  return true;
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
