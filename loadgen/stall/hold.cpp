// hold and slow-read: users come and stay, until one is kept out. Then a holder leaves, which
// should let the waiter in, and more users come, who should be kept out in their turn.

#include <fmt/core.h>

#include <algorithm>

#include "loadgen/base/errors.h"
#include "loadgen/stall/modes.h"
#include "loadgen/stall/ramp.h"
#include "loadgen/stall/wording.h"

namespace eleventh::loadgen {
namespace {

using End = Ramp::End;

// A shorter response holds nothing for long enough to count it.
constexpr Duration kShortestHold = 50ms;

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
      if (const auto cap = by_probe ? prove_with_probe(outcome.level) : prove(outcome.level)) {
        const Instant deadline = Clock::now() + options_->recovery + (outcome.since - start);
        experiment_->conclude_limit(*cap, recovers(*cap, by_probe, deadline));
        return;
      }
      experiment_->retract(
          "more users were served after that, so it was a pause, or one full instance among several");
    }
  }

 private:
  // Chooses what "served" means. Returns false if that has settled the verdict already.
  bool prepare() {
    const Baseline baseline = experiment_->take_baseline();
    const Trace trial = users_->visits().front().trace();
    Habits habits = users_->habits();
    if (baseline.lifetime >= kShortestHold) {
      if (count_waves(*experiment_)) {
        return false;
      }
      const auto first_data = trial.time_to(Milestone::kFirstData);
      if (!first_data || baseline.lifetime < *first_data + kShortestHold) {
        throw NoJudgement(
            "responses end by themselves, and more users make them late or fail, but not in even "
            "waves. Find the knee with sweep, or try --mode burst");
      }
      habits.goal = Milestone::kFirstData;
      experiment_->result().baseline = {habits.goal, *first_data, trial.status, baseline.lifetime};
    } else if (baseline.lifetime) {
      check_connection_stays();
    } else {
      habits.goal = baseline.milestone;
    }
    if (habits.goal != Milestone::kCompletion) {
      habits.once_served = Habits::Then::kStay;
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
      experiment_->adopt_baseline(habits.goal);
      users_->set_habits(habits);
      return false;
    }
    const auto silent = std::ranges::count_if(users_->visits(), [&](const Visit& user) {
      return user.present() && user.trace().last_data < start + options_->patience / 4;
    });
    const bool flowing = first.deliveries >= deliveries + 2 || (first.completed && !first.messages);
    if (lasting && flowing && !habits.slow_reader && silent > users_->served() / 50) {
      throw NoJudgement(
          fmt::format("all {} users got first data, but only {} still get more. If each should, that is the "
                      "cap, and the slot is taken after a greeting; give --probe to be sure",
                      options_->max, options_->max - silent));
    }
    if (habits.goal == Milestone::kHeaders) {
      experiment_->note(
          "The stream sent no data, so only its headers were checked. A limit that comes after "
          "them shows only with --probe.");
    }
    return true;
  }

  // Returns the cap, or nothing if more users than that are served after all.
  std::optional<int> prove(int level) {
    if (Crowd* probe = experiment_->probe()) {
      probe->clear();
    }
    const Trace* waiter = users_->longest_waiting();
    const auto holder = std::ranges::find(users_->visits(), VisitState::kServed, &Visit::state);
    const Instant left_at = Clock::now();
    Release release;
    if (holder != users_->visits().end()) {
      release.leaver = holder->trace().user;
      holder->leave();
      Ramp::run(*experiment_, {.target = level, .longest = options_->recovery});
      const Trace* next = users_->last_served();
      if (users_->served() >= level && next != nullptr && next->served >= left_at) {
        release.served_user = next->user;
        release.after = next->started + next->wait(left_at) - left_at;
      }
      record(release);
    }

    // Several come, since one may hang by chance or go to a full instance while another has room.
    for (int newcomers = std::clamp(level / 2, 2, 8); newcomers > 0 || users_->present() <= level + 1;
         --newcomers) {
      users_->add();
    }
    // Where data comes at the server's own pace, and few users have shown that pace, they must outwait the
    // waiter.
    const Duration waited = waiter != nullptr && waiter->served ? waiter->wait(left_at) : 0s;
    const bool pace_unknown = experiment_->normal() > 25ms && level < 8;
    const Duration longest = std::max(experiment_->limit(), pace_unknown ? waited * 5 / 4 : 0s);
    const Ramp::Outcome again = Ramp::run(*experiment_, {.target = level + 1, .longest = longest});
    if (again.end == End::kReached || (again.end == End::kUserBlocked && again.level > level)) {
      experiment_->accept_as_normal(waited);
      drop_waiters();
      return std::nullopt;
    }
    check_not_by_chance(level, release);
    experiment_->narrator().say("next users", "kept out in their turn");
    return level;
  }

  void drop_waiters() {
    for (Visit& user : users_->visits()) {
      if (user.state() == VisitState::kWaiting) {
        user.leave();
      }
    }
  }

  void check_not_by_chance(int level, const Release& release) {
    const Trace& first = users_->visits().front().trace();
    const std::optional<Blocked>& blocked = experiment_->result().blocked;
    if (level == 1 && !release.after && blocked && blocked->trace.failure.empty() && blocked->trace.headers &&
        first.headers && first.first_data > *first.headers + 100ms) {
      throw NoJudgement(
          "only the first user got data, and not at once, so this may be a quiet stream that "
          "happened to speak. Give --probe, or a longer --patience");
    }
  }

  // The newest users leave until the probe is served. Some of them may have been waiters
  // themselves, so the climb is then repeated with care.
  std::optional<int> prove_with_probe(int level) {
    Crowd& probe = *experiment_->probe();
    const Instant left_at = Clock::now();
    Release release;
    bool served = false;
    for (int leavers = 1; !served; leavers *= 2) {
      const bool last = leavers >= std::min(level, 8 + (level / 8));
      release.leavers = std::min(leavers, level);
      release.leaver = shrink_to(level - release.leavers);
      served = !experiment_->get_served(probe, last ? options_->recovery : experiment_->late() * 2);
      if (last) {
        break;
      }
    }
    release.after = served ? std::optional(Clock::now() - left_at) : std::nullopt;
    record(release);
    if (!served) {
      experiment_->note("Leaving freed no slot, so the cap could not be checked; it may be a little lower.");
      return level;
    }
    ProbeGate gate(*experiment_, probe, level + 1, true);
    const Ramp::Outcome again = Ramp::run(
        *experiment_, {.target = level + 1, .longest = experiment_->limit() + 100ms, .gate = &gate});
    if (again.end == End::kReached || again.end == End::kUnsteady) {
      return std::nullopt;
    }
    experiment_->narrator().say("probe", fmt::format("kept out again by {} users", again.level));
    return again.level;
  }

  // Returns the number of the last user to leave.
  int shrink_to(int size) {
    int leaver = 0;
    auto& visits = users_->visits();
    for (auto user = visits.rbegin(); user != visits.rend() && users_->present() > size; ++user) {
      leaver = user->trace().user;
      user->leave();
    }
    return leaver;
  }

  void record(const Release& release) {
    experiment_->result().release = release;
    experiment_->narrator().say("proof", describe(release));
  }

  bool recovers(int cap, bool by_probe, Instant deadline) {
    Crowd* probe = experiment_->probe();
    if (probe != nullptr) {
      probe->clear();
    }
    // A server that notices late spends that long on each waiter whom we abandon. That is our doing.
    const Duration notice = experiment_->result().release.value_or(Release{}).after.value_or(0s);
    deadline += experiment_->normal() + notice * ((users_->waiting() + cap - 1) / cap);
    users_->leave_all();
    experiment_->keep_timeline();
    // Where users were kept out by chance before, exactly `cap` of them might be again.
    for (int spare = experiment_->has_retracted() && !by_probe ? cap + std::min(cap, 64) : 0; spare > 0;
         --spare) {
      users_->add();
    }
    // The probe needs the last slot for itself.
    const Ramp::Plan plan{.target = by_probe ? cap - 1 : cap,
                          .longest = deadline - Clock::now(),
                          .deadline = deadline,
                          .waiters = 64};
    if (Ramp::run(*experiment_, plan).end != End::kReached) {
      return false;
    }
    if (!by_probe || probe == nullptr) {
      return true;
    }
    experiment_->pause(100ms);
    return !experiment_->get_served(*probe, std::max(deadline - Clock::now(), experiment_->late()));
  }

  Experiment* experiment_;
  Crowd* users_;
  const StallOptions* options_;
};

}  // namespace

void hold_users(Experiment& experiment) { Hold(experiment).run(); }

}  // namespace eleventh::loadgen
