// burst: ever more requests at the same instant. A queue that keeps moving is no fault, however
// long it is, so a burst fails only if nothing completes for the patience, or on errors.

#include <fmt/format.h>

#include <algorithm>

#include "loadgen/base/errors.h"
#include "loadgen/stall/experiment.h"
#include "loadgen/stall/modes.h"

namespace eleventh::loadgen {
namespace {

struct Burst {
  int unserved = 0;
  Instant last_progress;
  Duration longest_gap{};
};

Burst send(Experiment& experiment, int size, Duration longest) {
  Crowd& users = experiment.users();
  users.clear();
  const int before = users.ever_served();
  for (int i = 0; i < size; ++i) {
    users.add();
  }
  Burst burst{.last_progress = Clock::now()};
  bool control_asked = experiment.result().blocked.has_value();
  int waiting = size;
  for (Instant now = burst.last_progress; waiting > 0 && now - burst.last_progress < longest;) {
    now = experiment.step(burst.last_progress + longest);
    burst.longest_gap = std::max(burst.longest_gap, now - burst.last_progress);
    if (users.waiting() < std::exchange(waiting, users.waiting())) {
      burst.last_progress = now;
    } else if (now - burst.last_progress > longest / 4 && !std::exchange(control_asked, true)) {
      experiment.ask_control();
    }
  }
  burst.unserved = size - (users.ever_served() - before);
  if (burst.unserved > 0 && !control_asked) {
    experiment.ask_control();
  }
  return burst;
}

bool recovers(Experiment& experiment, int size, Duration usual_gap) {
  const Instant deadline = Clock::now() + experiment.options().recovery + usual_gap;
  while (send(experiment, size, deadline - Clock::now()).unserved > 0) {
    experiment.pause(250ms);
    if (Clock::now() >= deadline) {
      return false;
    }
  }
  return true;
}

// A limit hits a larger burst harder, or at least freezes it. A stray error does neither.
bool fails_again(Experiment& experiment, int largest, int size, Duration usual_gap) {
  const int larger = std::min(2 * size, experiment.options().max);
  const Burst burst = send(experiment, larger, experiment.limit() + usual_gap * larger / largest);
  const bool froze = experiment.users().waiting() == 0 && burst.longest_gap > 5 * experiment.normal() + 100ms;
  return burst.unserved > 0 && (2 * burst.unserved >= larger - largest || froze);
}

// A deadlock cannot be undone, so common pool sizes are approached one at a time.
int next_size(int size, Duration elapsed) {
  if (elapsed > 15s) {
    return size * 2;
  }
  return size < 64 ? size + 1 : size + (size / 4);
}

}  // namespace

void send_bursts(Experiment& experiment) {
  const Baseline baseline = experiment.take_baseline();
  if (baseline.milestone == Milestone::kNone) {
    throw NoJudgement("one request alone got no response, so no burst can complete");
  }
  Crowd& users = experiment.users();
  users.set_habits({.goal = baseline.milestone, .once_served = Habits::Then::kLeave});
  const Instant start = Clock::now();
  const int max = experiment.options().max;
  int& largest = experiment.result().reached;
  // Requests that take turns, at a CPU or for several queries, all finish late together. So the gap that the
  // largest good burst had is allowed for, in proportion.
  Duration usual_gap = baseline.took;
  for (int size = largest = 1; size < max;) {
    size = std::min(next_size(size, Clock::now() - start), max);
    const Instant sent = Clock::now();
    const Burst burst = send(experiment, size, experiment.limit() + usual_gap * size / largest);
    if (burst.unserved == 0) {
      largest = size;
      usual_gap = burst.longest_gap;
      continue;
    }
    experiment.narrator().say(fmt::format("burst of {}", size), fmt::format("{} not served", burst.unserved));
    experiment.record_block(experiment.who_is_blocked(users, sent, experiment.limit()));
    experiment.keep_timeline();
    const bool recovered = recovers(experiment, largest, usual_gap);
    if (!recovered || fails_again(experiment, largest, size, usual_gap)) {
      experiment.note(fmt::format("A burst of {} completed; of {}, {} did not. It can depend on timing.",
                                  largest, size, burst.unserved));
      experiment.conclude_limit(largest, recovered);
      return;
    }
    experiment.retract("a larger burst did no worse, so the size was not the cause");
  }
  experiment.conclude_no_limit();
}

}  // namespace eleventh::loadgen
