#include "loadgen/stall/hold/proof.h"

#include <fmt/format.h>

#include <algorithm>

#include "loadgen/base/errors.h"
#include "loadgen/stall/hold/ramp.h"
#include "loadgen/stall/wording.h"

namespace eleventh::loadgen {
namespace {

using End = Ramp::End;

void record(Experiment& experiment, const Release& release) {
  experiment.result().release = release;
  experiment.narrator().say("proof", describe(release));
}

void drop_waiters(Experiment& experiment) {
  for (Visit& user : experiment.users().visits()) {
    if (user.state() == VisitState::kWaiting) {
      user.leave();
    }
  }
}

// Returns the number of the last user to leave.
int shrink_to(Experiment& experiment, int size) {
  int leaver = 0;
  auto& visits = experiment.users().visits();
  for (auto user = visits.rbegin(); user != visits.rend() && experiment.users().present() > size; ++user) {
    leaver = user->trace().user;
    user->leave();
  }
  return leaver;
}

void check_not_by_chance(Experiment& experiment, int level, const Release& release) {
  const Trace& first = experiment.users().visits().front().trace();
  const std::optional<Blocked>& blocked = experiment.result().blocked;
  if (level == 1 && !release.after && blocked && blocked->trace.failure.empty() && blocked->trace.headers &&
      first.headers && first.first_data > *first.headers + 100ms) {
    throw NoJudgement(
        "only the first user got data, and not at once, so this may be a quiet stream that "
        "happened to speak. Give --probe, or a longer --patience");
  }
}

}  // namespace

std::optional<int> prove(Experiment& experiment, int level) {
  Crowd& users = experiment.users();
  if (Crowd* probe = experiment.probe()) {
    probe->clear();
  }
  const Trace* waiter = users.longest_waiting();
  const auto holder = std::ranges::find(users.visits(), VisitState::kServed, &Visit::state);
  const Instant left_at = Clock::now();
  Release release;
  if (holder != users.visits().end()) {
    release.leaver = holder->trace().user;
    holder->leave();
    Ramp::run(experiment, {.target = level, .longest = experiment.options().recovery});
    const Trace* next = users.last_served();
    if (users.served() >= level && next != nullptr && next->served >= left_at) {
      release.served_user = next->user;
      release.refused_before = static_cast<int>(std::ranges::count_if(users.visits(), [&](const Visit& user) {
        return user.state() == VisitState::kRefused && user.trace().user < next->user;
      }));
      release.after = next->started + next->wait(left_at) - left_at;
    }
    record(experiment, release);
  }

  // Several come, since one may hang by chance or go to a full instance while another has room.
  for (int newcomers = std::clamp(level / 2, 2, 8); newcomers > 0 || users.present() <= level + 1;
       --newcomers) {
    users.add();
  }
  // Where data comes at the server's own pace, and few users have shown that pace, they must outwait the
  // waiter.
  const Duration waited = waiter != nullptr && waiter->served ? waiter->wait(left_at) : 0s;
  const bool pace_unknown = experiment.normal() > 25ms && level < 8;
  const Duration longest = std::max(experiment.limit(), pace_unknown ? waited * 5 / 4 : 0s);
  const Ramp::Outcome again = Ramp::run(experiment, {.target = level + 1, .longest = longest});
  if (again.end == End::kReached || (again.end == End::kUserBlocked && again.level > level)) {
    experiment.accept_as_normal(waited);
    drop_waiters(experiment);
    return std::nullopt;
  }
  check_not_by_chance(experiment, level, release);
  experiment.narrator().say("next users", "kept out in their turn");
  return level;
}

std::optional<int> prove_with_probe(Experiment& experiment, int level) {
  Crowd& probe = *experiment.probe();
  const Instant left_at = Clock::now();
  Release release;
  bool served = false;
  for (int leavers = 1; !served; leavers *= 2) {
    const bool last = leavers >= std::min(level, 8 + (level / 8));
    release.leavers = std::min(leavers, level);
    release.leaver = shrink_to(experiment, level - release.leavers);
    served = !experiment.get_served(probe, last ? experiment.options().recovery : experiment.late() * 2);
    if (last) {
      break;
    }
  }
  release.after = served ? std::optional(Clock::now() - left_at) : std::nullopt;
  record(experiment, release);
  if (!served) {
    experiment.note("Leaving freed no slot, so the cap could not be checked; it may be a little lower.");
    return level;
  }
  ProbeGate gate(experiment, probe, level + 1, true);
  const Ramp::Outcome again =
      Ramp::run(experiment, {.target = level + 1, .longest = experiment.limit() + 100ms, .gate = &gate});
  if (again.end == End::kReached || again.end == End::kUnsteady) {
    return std::nullopt;
  }
  experiment.narrator().say("probe", fmt::format("kept out again by {} users", again.level));
  return again.level;
}

bool recovers(Experiment& experiment, int cap, bool by_probe, Instant deadline) {
  Crowd& users = experiment.users();
  Crowd* probe = experiment.probe();
  if (probe != nullptr) {
    probe->clear();
  }
  // A server that notices late spends that long on each waiter whom we abandon. That is our doing.
  const Duration notice = experiment.result().release.value_or(Release{}).after.value_or(0s);
  deadline += experiment.normal() + notice * ((users.waiting() + cap - 1) / cap);
  users.leave_all();
  experiment.keep_timeline();
  // The probe needs the last slot for itself.
  const int target = by_probe ? cap - 1 : cap;
  const auto refill = [&](Duration longest) {
    const Ramp::Plan plan{.target = target, .longest = longest, .deadline = deadline, .waiters = 64};
    return Ramp::run(experiment, plan).end == End::kReached;
  };
  if (!refill((deadline - Clock::now()) / 2)) {
    // Some may have gone to a full instance while another has room, so spare users come.
    for (int spare = users.served() > 0 ? std::min(2 * cap, 64) : 0; spare > 0; --spare) {
      users.add();
    }
    if (!refill(deadline - Clock::now())) {
      return false;
    }
  }
  if (!by_probe || probe == nullptr) {
    return true;
  }
  experiment.pause(100ms);
  return !experiment.get_served(*probe, std::max(deadline - Clock::now(), experiment.late()));
}

}  // namespace eleventh::loadgen
