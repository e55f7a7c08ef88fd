#include "loadgen/stall/hold/waves.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace eleventh::loadgen {
namespace {

struct Waves {
  int first = 0;       // Users served in the first wave.
  bool even = false;   // All who were served came in waves of that size.
  bool timely = true;  // Nobody waited past the limit, and few were refused.
};

Waves read_waves(Experiment& experiment, Instant start, Duration lifetime) {
  std::vector<Duration> ends;   // From the start of the burst.
  std::vector<Duration> takes;  // From the user's own start.
  Crowd& users = experiment.users();
  for (const Visit& user : users.visits()) {
    if (const auto served = user.trace().served) {
      ends.push_back(*served - start);
      takes.push_back(*served - user.trace().started);
    }
  }
  if (takes.empty()) {
    return {.timely = false};
  }
  std::ranges::sort(ends);
  std::ranges::sort(takes);
  const Duration unit = takes.front();
  Waves waves;
  waves.first = static_cast<int>(std::ranges::lower_bound(takes, unit * 3 / 2) - takes.begin());
  waves.timely = users.waiting() == 0 && takes.back() < experiment.limit() &&
                 takes.size() * 10 >= users.visits().size() * 9;
  waves.even = users.waiting() == 0 && unit > lifetime / 3 && unit < lifetime * 3 / 2;
  for (std::size_t i = 0; i < takes.size() && waves.even; ++i) {
    const Duration due = unit * (1 + (static_cast<int>(i) / std::max(waves.first, 1)));
    waves.even = ends[i] > due * 85 / 100 && takes[i] < due * 5 / 4 + 30ms;
  }
  return waves;
}

Waves send_together(Experiment& experiment, int size, Duration lifetime, bool inspect) {
  Crowd& users = experiment.users();
  users.clear();
  const Instant start = Clock::now();
  for (int i = 0; i < size; ++i) {
    users.add();
  }
  if (inspect) {
    experiment.pause(lifetime / 4);
    experiment.ask_control();
    experiment.sample_database();
  }
  // Sizes grow fourfold, so even waves are over in four lifetimes.
  experiment.wait(experiment.limit() + 4 * lifetime, [&] { return users.waiting() == 0; });
  const Waves waves = read_waves(experiment, start, lifetime);
  experiment.narrator().say(fmt::format("{} users", size),
                            fmt::format("{} served in the first wave", waves.first));
  return waves;
}

// Chance does not give the same first wave at three sizes, with the rest in step behind it.
bool confirm(Experiment& experiment, int cap, Duration lifetime) {
  for (const int size : {(2 * cap) + 2, cap + 1}) {
    const bool last = size == cap + 1;
    const Waves waves = send_together(experiment, std::min(size, experiment.options().max), lifetime, last);
    if (!waves.even || waves.first != cap) {
      experiment.result().database.reset();
      return false;
    }
  }
  Crowd& users = experiment.users();
  const Instant start = users.visits().front().trace().started;
  Blocked blocked = experiment.who_is_blocked(users, start, Duration::max() / 10);
  blocked.trace.user = cap + 1;
  blocked.waited -= blocked.trace.served ? lifetime : 0s;
  experiment.record_block(blocked);
  experiment.conclude_limit(cap, true);
  return true;
}

}  // namespace

bool count_waves(Experiment& experiment) {
  const Duration lifetime = experiment.normal();
  const int max = experiment.options().max;
  experiment.users().set_habits({.slow_reader = experiment.users().habits().slow_reader});
  bool slowed = false;
  for (int size = 1; size < max;) {
    size = std::min(size * 4, max);
    const Waves waves = send_together(experiment, size, lifetime, false);
    if (waves.even && waves.first < size && confirm(experiment, waves.first, lifetime)) {
      return true;
    }
    if (!waves.timely) {
      experiment.users().clear();
      return false;
    }
    slowed = waves.first < size;
    experiment.result().reached = size;
  }
  if (slowed) {
    experiment.note(
        "Response times varied, though nobody waited past the patience. sweep shows whether "
        "throughput has a knee.");
  }
  experiment.conclude_no_limit();
  return true;
}

}  // namespace eleventh::loadgen
