// burst: ever more requests at the same instant. A queue that keeps moving is no fault, however
// long it is, so a burst fails only if nothing completes for the patience, or on errors.

#include <fmt/format.h>

#include <algorithm>

#include "loadgen/base/errors.h"
#include "loadgen/stall/baseline.h"
#include "loadgen/stall/modes.h"

namespace eleventh::loadgen {
namespace {

struct Burst {
  int size = 0;
  int unserved = 0;
  Instant opened;
  Instant sent;
  Instant last_progress;
  Duration longest_gap{};

  [[nodiscard]] Duration took() const { return last_progress - sent; }
};

// With a `lead`, the users connect that long before they ask.
void start_users(Experiment& experiment, Burst& burst, Duration lead) {
  Crowd& users = experiment.users();
  burst.opened = burst.sent = Clock::now();
  for (int i = 0; i < burst.size; ++i) {
    Visit& user = users.add();
    if (lead > 0s) {
      user.withhold();
    }
  }
  if (lead > 0s) {
    experiment.pause(lead);
    burst.sent = Clock::now();
    std::ranges::for_each(users.visits(), &Visit::release);
  }
  burst.last_progress = Clock::now();
}

Burst send(Experiment& experiment, int size, Duration longest, Duration lead) {
  Crowd& users = experiment.users();
  users.clear();
  const int before = users.ever_served();
  Burst burst{.size = size};
  start_users(experiment, burst, lead);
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

// A deadlock cannot be undone, so common pool sizes are approached one at a time.
int next_size(int size, Duration elapsed) {
  if (elapsed > 15s) {
    return size * 2;
  }
  return size < 64 ? size + 1 : size + (size / 4);
}

// A burst over the cap can complete by luck, when the server starts on some of its requests only after
// others are done. So a failure is evidence at once, but a success is not.
class Bursts {
 public:
  Bursts(Experiment& experiment, Duration alone)
      : experiment_(&experiment), quickest_(alone), usual_gap_(alone) {}

  void run() {
    const Instant start = Clock::now();
    const int max = experiment_->options().max;
    experiment_->result().reached = 1;
    for (int size = 1; size < max;) {
      size = std::min(next_size(size, Clock::now() - start - repeating_), max);
      const Burst burst = try_size(size);
      if (burst.unserved == 0) {
        experiment_->result().reached = largest_ = size;
        usual_gap_ = burst.longest_gap;
      } else if (is_limit(burst)) {
        return;
      }
    }
    experiment_->conclude_no_limit();
  }

 private:
  static constexpr int kTries = 4;
  static constexpr Duration kMostRepeating = 5s;
  static constexpr Duration kLongestLead = 250ms;

  // Requests that take turns, at a CPU or for several queries, all finish late together. So the gap that the
  // largest good burst had is allowed for, in proportion.
  Burst attempt(int size, Duration lead) {
    return send(*experiment_, size, experiment_->limit() + usual_gap_ * size / largest_, lead);
  }
  Burst attempt(int size) { return attempt(size, lead_); }

  // A lucky burst takes two turns, so one that took much longer than a single request is sent again. The
  // turns can be too short to show, so a small one is always sent twice. Most luck comes from a server that
  // takes up new connections one by one, so a repeat connects ahead, by twice the time that was lost.
  Burst try_size(int size) {
    Burst burst = attempt(size, 0s);
    Duration lost{};
    for (int tries = 1; burst.unserved == 0; ++tries) {
      quickest_ = std::min(quickest_, burst.took());
      lost = std::max(lost, burst.took() - quickest_);
      lead_ = std::min<Duration>(2 * lost + 1ms, kLongestLead);
      const bool doubtful = burst.took() > quickest_ * 3 / 2 || (tries == 1 && size <= 32);
      if (!doubtful || tries == kTries || repeating_ + burst.took() > kMostRepeating) {
        break;
      }
      burst = attempt(size);
      repeating_ += burst.last_progress - burst.opened;
    }
    return burst;
  }

  // Concludes, or retracts.
  bool is_limit(const Burst& burst) {
    experiment_->narrator().say(fmt::format("burst of {}", burst.size),
                                fmt::format("{} not served", burst.unserved));
    const Blocked blocked =
        experiment_->who_is_blocked(experiment_->users(), burst.opened, experiment_->limit());
    experiment_->record_block(blocked);
    experiment_->keep_timeline();
    smallest_failed_ = burst;
    // A refusal at once is a set limit, which no luck gets past, and which back-to-back bursts may use up.
    const bool starved = blocked.waited > quickest_ + 100ms && blocked.trace.status != 429;
    if (!completes_within(starved ? 1 : largest_, experiment_->options().recovery)) {
      conclude(largest_, false);
      return true;
    }
    if (!fails_again(burst.size) && !(starved && fails_again(burst.size))) {
      first_starved_ = starved && first_starved_ == 0 ? burst.size : first_starved_;
      experiment_->retract("a larger burst then did no worse");
      return false;
    }
    if (starved) {
      settle();
    } else {
      conclude(largest_, true);
    }
    return true;
  }

  bool completes_within(int size, Duration longest) {
    const Instant deadline = Clock::now() + longest + usual_gap_;
    while (send(*experiment_, size, deadline - Clock::now(), 0s).unserved > 0) {
      experiment_->pause(250ms);
      if (Clock::now() >= deadline) {
        return false;
      }
    }
    return true;
  }

  // A limit hits a larger burst harder, or at least freezes it. A stray error does neither.
  bool fails_again(int size) {
    const Burst burst = attempt(std::min(2 * size, experiment_->options().max));
    const Duration usual = std::min(experiment_->normal(), usual_gap_);  // The trial may have been slow.
    const bool froze = experiment_->users().waiting() == 0 && burst.longest_gap > 5 * usual + 100ms;
    return burst.unserved > 0 && (2 * burst.unserved >= burst.size - largest_ || froze);
  }

  // Halves the gap that a large step left, until it is within an eighth.
  void narrow() {
    while (smallest_failed_.size - largest_ > std::max(largest_ / 8, 1) &&
           completes_within(1, 2 * experiment_->options().recovery)) {
      const Burst burst = attempt((largest_ + smallest_failed_.size) / 2);
      if (burst.unserved > 0) {
        smallest_failed_ = burst;
      } else {
        largest_ = burst.size;
        usual_gap_ = burst.longest_gap;
      }
    }
  }

  // The cap may lie below the largest burst so far, either because that was lucky or because failures lose
  // slots. Only a loss goes on with each further overload.
  void settle() {
    narrow();
    const Burst failed = smallest_failed_;
    std::optional<int> cap = steady_size(largest_);
    int before = largest_;
    for (int overloads = 0; cap && *cap < before && overloads < 2; ++overloads) {
      before = *cap;
      attempt(failed.size);
      cap = steady_size(before);
    }
    const bool recovered = cap == before;
    smallest_failed_ = recovered ? smallest_failed_ : failed;
    conclude(recovered ? before : largest_, recovered);
  }

  // The largest size up to `size` that completes every time. Empty if the service has stopped serving.
  std::optional<int> steady_size(int size) {
    for (; 2 * size >= largest_ || size <= 1; size -= std::max(size / 16, 1)) {
      // The time is doubled, since clearing the abandoned requests of a double burst is our doing.
      if (size == 0 || !completes_within(1, 2 * experiment_->options().recovery)) {
        return std::nullopt;
      }
      Burst burst;
      for (int tries = 0; tries < kTries && burst.unserved == 0; ++tries) {
        burst = attempt(size);
      }
      if (burst.unserved == 0) {
        return size;
      }
      smallest_failed_ = burst;
    }
    throw NoJudgement(unsteady(smallest_failed_.size, largest_));
  }

  static std::string unsteady(int failed, int completed) {
    return fmt::format(
        "a burst of {} failed although one of {} completed, so there is a limit but no steady one. Either "
        "failures lose slots, or the machine is too busy to start a burst's requests together",
        failed, completed);
  }

  void conclude(int cap, bool recovered) {
    if (first_starved_ > 0 && cap > first_starved_ * 3 / 2) {
      throw NoJudgement(unsteady(first_starved_, cap));
    }
    experiment_->note(fmt::format("A burst of {} completed; of {}, {} did not. It can depend on timing.", cap,
                                  smallest_failed_.size, smallest_failed_.unserved));
    experiment_->conclude_limit(cap, recovered);
  }

  Experiment* experiment_;
  Duration quickest_;  // Of all bursts. The trial alone may have met a cold service.
  Duration usual_gap_;
  Duration lead_{};
  Duration repeating_{};
  int largest_ = 1;
  int first_starved_ = 0;  // The size of a burst that failed after a wait, and was then put down to chance.
  Burst smallest_failed_;
};

}  // namespace

void send_bursts(Experiment& experiment) {
  const Baseline baseline = take_baseline(experiment);
  if (baseline.milestone == Milestone::kNone) {
    throw NoJudgement("one request alone got no response, so no burst can complete");
  }
  experiment.users().set_habits({.goal = baseline.milestone, .once_served = Habits::Then::kLeave});
  Bursts(experiment, baseline.took).run();
}

}  // namespace eleventh::loadgen
