// hold and slow-read: users come and stay, until one is kept out.

#include <fmt/format.h>

#include <algorithm>

#include "loadgen/base/errors.h"
#include "loadgen/stall/baseline.h"
#include "loadgen/stall/hold/proof.h"
#include "loadgen/stall/hold/ramp.h"
#include "loadgen/stall/hold/waves.h"
#include "loadgen/stall/modes.h"

namespace eleventh::loadgen {
namespace {

using End = Ramp::End;

// A shorter response holds nothing for long enough to count it.
constexpr Duration kShortestHold = 50ms;

// More than socket buffers take off a server's hands when the reader is slow.
constexpr std::uint64_t kLargeDownload = 1'000'000;

class Hold {
 public:
  explicit Hold(Experiment& experiment)
      : experiment_(&experiment), users_(&experiment.users()), options_(&experiment.options()) {}

  void run() {
    if (!prepare()) {
      return;
    }
    const Instant start = Clock::now();
    for (;;) {
      const Ramp::Outcome outcome = climb();
      if (outcome.end == End::kReached) {
        if (all_stay_served()) {
          experiment_->conclude_no_limit();
          return;
        }
        continue;
      }
      check_steady(outcome);
      const bool by_probe = outcome.end == End::kProbeBlocked;
      experiment_->record_block(experiment_->who_is_blocked(by_probe ? *experiment_->probe() : *users_,
                                                            outcome.since, experiment_->limit()));
      if (const auto cap =
              by_probe ? prove_with_probe(*experiment_, outcome.level) : prove(*experiment_, outcome.level)) {
        const Instant deadline = Clock::now() + options_->recovery + (outcome.since - start);
        const bool recovered = recovers(*experiment_, *cap, by_probe, deadline);
        if (by_probe || !recovered || !was_long_pause(*cap)) {
          experiment_->conclude_limit(*cap, recovered);
          return;
        }
      }
      experiment_->retract(
          "more users were served after that, so it was a pause, or one full instance among several");
    }
  }

 private:
  // Chooses what "served" means. Returns false if that has settled the verdict already.
  bool prepare() {
    const Baseline baseline = take_baseline(*experiment_);
    const Trace trial = users_->visits().front().trace();
    Habits habits = users_->habits();
    const auto first_data = trial.time_to(Milestone::kFirstData);
    if (baseline.lifetime && first_data && trial.body_bytes > kLargeDownload) {
      experiment_->note("The download ends soon at full speed, so users read it slowly.");
      habits.slow_reader = true;
      habits.goal = Milestone::kFirstData;
    } else if (baseline.lifetime >= kShortestHold) {
      if (count_waves(*experiment_)) {
        return false;
      }
      if (!first_data || baseline.lifetime < *first_data + kShortestHold) {
        throw NoJudgement(
            "responses end by themselves, and more users make them late or fail, but not in even "
            "waves. Find the knee with sweep, or try --mode burst");
      }
      habits.goal = Milestone::kFirstData;
    } else if (baseline.lifetime) {
      check_connection_stays();
    } else {
      habits.goal = baseline.milestone;
    }
    if (habits.goal != Milestone::kCompletion) {
      habits.once_served = Habits::Then::kStay;
      experiment_->result().baseline = {habits.goal, trial.time_to(habits.goal).value_or(0s), trial.status,
                                        baseline.lifetime};
    }
    users_->set_habits(habits);
    if (users_->served() > 0) {
      experiment_->narrator().served(users_->visits().front().trace(), habits.goal);
    }
    return true;
  }

  void check_connection_stays() {
    experiment_->pause(50ms);
    if (users_->served() == 0) {
      throw NoJudgement(
          "the response ends at once and the server closes the connection, so users hold nothing. "
          "Aim at a stream, or use sweep, --mode repeat or --mode burst");
    }
    experiment_->result().only_connections = true;
    experiment_->note(
        "The response ends at once, so users held only their idle connections. For a pool behind "
        "short requests use sweep, --mode repeat or --mode burst.");
  }

  Ramp::Outcome climb() {
    std::optional<ProbeGate> gate;
    if (Crowd* probe = experiment_->probe()) {
      gate.emplace(*experiment_, *probe, options_->max, false);
    }
    users_->on_served([this](const Trace& user) {
      experiment_->narrator().served(user, users_->habits().goal);
      int& reached = experiment_->result().reached;
      reached = std::max(reached, users_->served());
    });
    experiment_->result().reached = users_->served();
    const Ramp::Outcome outcome = Ramp::run(*experiment_, {.target = options_->max,
                                                           .longest = experiment_->limit(),
                                                           .gate = gate ? &*gate : nullptr,
                                                           .first = true});
    users_->on_served(nullptr);
    return outcome;
  }

  // A server that froze for the whole proof lets nobody in when a holder leaves, and yet recovers.
  bool was_long_pause(int cap) {
    return !experiment_->result().release.value_or(Release{}).after &&
           Ramp::run(*experiment_, {.target = cap + 1, .longest = experiment_->limit()}).end == End::kReached;
  }

  void check_steady(const Ramp::Outcome& outcome) {
    const int most = experiment_->result().reached;
    if (outcome.level == 0) {
      const Trace* refused = users_->last_refused();
      throw NoJudgement(
          fmt::format("after serving {} at once the service dropped them all and now serves nobody ({}). It "
                      "has crashed, or it loses slots: restart it and try --mode repeat",
                      most, refused != nullptr ? refused->failure : "silence"));
    }
    if (outcome.end == End::kUnsteady) {
      throw NoJudgement(
          fmt::format("responses end by themselves too soon to keep more than {} open at once, and that "
                      "number is not steady. Aim at a longer stream, or use sweep",
                      most));
    }
  }

  // Reaching the milestone is not all: the slot may be taken after a greeting, or after headers.
  // Returns false if the baseline has gone further meanwhile, which moves the milestone.
  bool all_stay_served() {
    Habits habits = users_->habits();
    if (experiment_->probe() != nullptr || habits.goal == Milestone::kCompletion) {
      return true;
    }
    const Trace& first = users_->visits().front().trace();
    const Instant start = Clock::now();
    const std::uint64_t deliveries = first.deliveries;
    const bool lasting = !first.gone;
    experiment_->pause(options_->patience + 100ms);
    if (habits.goal == Milestone::kHeaders && first.first_data) {
      habits.goal = Milestone::kFirstData;
      adopt_baseline(*experiment_, habits.goal);
      users_->set_habits(habits);
      return false;
    }
    const auto silent = std::ranges::count_if(users_->visits(), [&](const Visit& user) {
      return user.present() && user.trace().last_data < start;
    });
    const bool flowing = first.deliveries >= deliveries + 2 || (first.completed && !first.messages);
    if (lasting && flowing && !habits.slow_reader && silent > users_->served() / 50) {
      throw NoJudgement(
          fmt::format("all {} users got first data, but only {} still get more. If each should, that is the "
                      "cap, and the slot is taken after a greeting; give --probe to be sure",
                      options_->max, options_->max - silent));
    }
    check_transactions();
    if (habits.goal == Milestone::kHeaders) {
      experiment_->note(
          "The stream sent no data, so only its headers were checked. A limit that comes after "
          "them shows only with --probe.");
    }
    return true;
  }

  // A quiet stream hides that its user waits, but the database does not. A single transaction may be a
  // background job's.
  void check_transactions() {
    const int lasting = experiment_->lasting_transactions(options_->patience / 2);
    if (lasting < 2 || lasting >= users_->served()) {
      return;
    }
    experiment_->sample_database();
    throw NoJudgement(
        fmt::format("all {} users were answered, but only {} transactions stay open for them. If each keeps "
                    "one, that is the cap, and the rest wait unseen; give --probe to be sure",
                    users_->served(), lasting));
  }

  Experiment* experiment_;
  Crowd* users_;
  const StallOptions* options_;
};

}  // namespace

void hold_users(Experiment& experiment) { Hold(experiment).run(); }

}  // namespace eleventh::loadgen
