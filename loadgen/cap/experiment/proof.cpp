// What follows once somebody is kept out: holders leave, to show that their slots were what was lacking.

#include <fmt/format.h>

#include <algorithm>

#include "loadgen/cap/experiment/procedures.h"
#include "loadgen/cap/judge/admission.h"
#include "loadgen/cap/judge/refusals.h"

namespace eleventh::loadgen::cap {
namespace {

using enum Phase::Kind;

constexpr Duration kCountEvery = 10ms;
// A user with nothing to show for it has taken their slot after this.
constexpr Duration kTimeToTakeASlot = 15ms;
// Sent at random to four instances, so many all miss the one with room once in 100,000 times.
constexpr int kUsersToFindRoom = 40;
// While users ask in vain, a cap keeps at least this share of its slots serving.
constexpr double kFullShare = 0.75;
// A count that is still unsure after so many will stay so.
constexpr int kMostCounts = 4;

bool anyone(const Visit& /*visit*/) { return true; }

// A server goes on serving waiters after they have left. So no more are sent than it gets rid of within
// --recovery, at the speed at which it handed on one slot.
int affordable_waiters(const Plan& plan, const Admission& block, Duration handover) {
  const auto turns = plan.recovery / std::max<Duration>(handover, 1ms);
  return static_cast<int>(std::min<std::int64_t>(turns * block.peak, kUsersToFindRoom));
}

// All who were served leave, and as many must be served again. More ask, who must not be.
void recover(Experiment& experiment, const Admission& block, Instant released) {
  const Plan& plan = experiment.plan();
  Crowd& crowd = experiment.crowd();
  const Instant from = experiment.now();
  const int users = crowd.size();
  crowd.dismiss(users, [&](const Visit& visit) {
    return !visit.gone && visit.reached(block.milestone).value_or(from) < released;
  });
  crowd.resize(std::max(crowd.size(), std::min(block.peak + 1, plan.max)));
  const auto admitted = [&] {
    return count_admitted(experiment.record(), block.milestone, released, experiment.now());
  };
  for (int before = admitted(); before < block.peak; before = admitted()) {
    const auto more = [&] { return admitted() > before; };
    // Those who wait may all be at an instance that is full again, so newcomers follow them.
    if (!experiment.wait(plan.recovery / 2 + block.normal, more, kCountEvery)) {
      crowd.resize(std::min(crowd.size() + (2 * (block.peak - before)), plan.max));
      if (!experiment.wait(plan.recovery / 2 + block.normal, more, kCountEvery)) {
        break;
      }
    }
  }
  const Visit* first = experiment.record().first_served(Role::kUser, block.milestone, from, experiment.now());
  const Instant handed_on = first != nullptr ? *first->reached(block.milestone) : experiment.now();
  const int waiters = affordable_waiters(plan, block, std::min(handed_on - from, from - released));
  crowd.resize(std::max(crowd.size(), std::min(block.peak + waiters, plan.max)));
  experiment.pause(plan.late(block.onset));
  // What seemed a greeting may have been a broadcast before a lull. The next ones would then reach more
  // users.
  if (block.milestone > experiment.baseline().milestone &&
      assess_flow(experiment.record(), released - plan.patience, released).flowing == 0) {
    experiment.wait(2 * plan.limit(block.normal), [&] { return admitted() > block.peak + 1; }, kCountEvery);
  }
  experiment.add_phase(kRecovery, from, users);
}

// Each recovery starts all slots afresh, which is the best chance to see them all serve at once.
bool needs_recount(Experiment& experiment, const Admission& block, Instant since) {
  const Record& record = experiment.record();
  const auto counts = std::ranges::count_if(record.phases, [&](const Phase& phase) {
    return phase.kind == kBlock && phase.to >= block.peak_since;
  });
  return counts < kMostCounts && experiment.time_left() > 2 * (experiment.now() - since) &&
         count_admitted(record, block.milestone, record.last(kBlock)->to, experiment.now()) > 0 &&
         !assess_admission(record, block.milestone, since, experiment.now()).peak_is_sure;
}

// Where streams end, a rate limit holds the number served steady too. But it refuses users while far fewer
// are served than were before, long after the server must have noticed who left.
void look_for_rate_limit(Experiment& experiment, const Admission& block, Instant released) {
  const Record& record = experiment.record();
  if (first_turned_away(record, Role::kUser, released, experiment.now()) == nullptr ||
      assess_admission(record, block.milestone, released, experiment.now()).served >=
          kFullShare * block.peak) {
    return;
  }
  const Instant from = released + record.plan.recovery;
  const auto shown = [&] {
    return experiment.now() > from && find_rate_limit(record, from, experiment.now());
  };
  if (experiment.wait(from + (2 * record.plan.limit(0s)) - experiment.now(), shown, record.plan.late(0s))) {
    experiment.add_phase(kRefusals, from, experiment.crowd().size());
  }
}

// With --values, a cap that is a multiple of their number may be a cap on each.
void share_one_credential(Experiment& experiment, const Admission& block) {
  const Plan& plan = experiment.plan();
  Crowd& crowd = experiment.crowd();
  if (plan.credentials < 2 || block.peak % plan.credentials != 0) {
    return;
  }
  crowd.leave_all();
  const Instant from = experiment.now();
  const int users = (block.peak / plan.credentials) + 1;
  crowd.set_role(Role::kFirstCredential);
  crowd.resize(users);
  const Duration longest = plan.limit(block.normal) + plan.recovery;
  experiment.wait(longest, [&] { return crowd.short_of(block.milestone) <= 1; });
  crowd.set_role(Role::kSecondCredential);
  crowd.resize(users + 1);
  experiment.wait(longest, [&] { return crowd.short_of(block.milestone) <= 1; });
  experiment.wait(plan.limit(block.normal), [&] { return crowd.short_of(block.milestone) == 0; });
  crowd.set_role(Role::kUser);
  experiment.add_phase(kCredentials, from, users);
}

// Returns whether the probe is served in time. If not, the block is recorded.
bool probe_is_served(Experiment& experiment) {
  const Plan& plan = experiment.plan();
  const Duration normal = experiment.record().probe_took;
  experiment.pause(experiment.baseline().milestone < kFirstDelivery ? kTimeToTakeASlot : 0s);
  const Instant from = experiment.now();
  if (experiment.get_served(Role::kProbe, plan.late(normal))) {
    return true;
  }
  experiment.ask_control();
  experiment.look(Moment::kLoaded, experiment.crowd().size() + 1);
  if (experiment.get_served(Role::kProbe, from + plan.limit(normal) - experiment.now())) {
    return true;
  }
  experiment.await_control();
  experiment.add_phase(kBlock, from, experiment.crowd().size(), Role::kProbe);
  experiment.witness().say("probe", fmt::format("kept out with {} holding", experiment.crowd().size()));
  return false;
}

// The oldest leave, as the newest may be waiting themselves. Returns whether the probe is then served.
bool release_for_probe(Experiment& experiment, Phase::Kind kind, int leavers) {
  const Instant from = experiment.now();
  const int users = experiment.crowd().size();
  experiment.crowd().dismiss(leavers, anyone);
  const bool served =
      experiment.get_served(Role::kProbe, experiment.plan().recovery + experiment.record().probe_took);
  experiment.add_phase(kind, from, users, Role::kProbe);
  return served;
}

void add_holder(Experiment& experiment) {
  const Baseline& baseline = experiment.baseline();
  Crowd& crowd = experiment.crowd();
  crowd.resize(crowd.size() + 1);
  experiment.wait(experiment.plan().limit(baseline.took),
                  [&] { return crowd.short_of(baseline.milestone) == 0; });
}

}  // namespace

bool prove_block(Experiment& experiment, Instant since) {
  const Record& record = experiment.record();
  Crowd& crowd = experiment.crowd();
  const int users = crowd.size();
  experiment.add_phase(kBlock, since, users);
  const Instant from = record.phases.back().to;
  const Admission block = assess_admission(record, since, from);
  const auto has_grown = [&] {
    return assess_admission(record, block.milestone, since, experiment.now()).peak > block.peak;
  };
  experiment.witness().say("kept out", fmt::format("{} are served, of {} who ask", block.peak, users));

  crowd.dismiss(1, [&](const Visit& visit) { return !visit.gone && visit.reached(block.milestone); });
  experiment.wait(
      experiment.plan().recovery + block.normal,
      [&] { return record.first_served(Role::kUser, block.milestone, from, experiment.now()) != nullptr; },
      kCountEvery);
  experiment.add_phase(kRelease, from, users);
  experiment.pause(kCountEvery);
  if (!has_grown()) {
    recover(experiment, block, from);
  }
  if (has_grown()) {
    experiment.witness().say("no limit", "more were served after that");
    crowd.resize(std::max(users, crowd.size()));
    return false;
  }
  if (needs_recount(experiment, block, since)) {
    experiment.witness().say("once more", "some slots may have been changing hands");
    crowd.resize(std::max(users, crowd.size()));
    return false;
  }
  look_for_rate_limit(experiment, block, from);
  share_one_credential(experiment, block);
  return true;
}

bool narrow_by_probe(Experiment& experiment, int harmless, int users) {
  Crowd& crowd = experiment.crowd();
  if (probe_is_served(experiment)) {
    return false;
  }
  // Some of the last step may be waiting ahead of the probe. So the step is taken again, one user at a time.
  if (users > harmless + 1) {
    if (!release_for_probe(experiment, kRelease, users - harmless) &&
        !release_for_probe(experiment, kRecovery, crowd.size())) {
      return true;
    }
    do {
      if (crowd.size() >= users) {
        return false;
      }
      add_holder(experiment);
    } while (probe_is_served(experiment));
  }
  // After a pause of the whole server, the probe is served with as many holding as before.
  if (release_for_probe(experiment, kRelease, 1)) {
    add_holder(experiment);
    experiment.pause(kTimeToTakeASlot);
    if (experiment.get_served(Role::kProbe, experiment.plan().late(experiment.record().probe_took))) {
      return false;
    }
  }
  release_for_probe(experiment, kRecovery, crowd.size());
  return true;
}

}  // namespace eleventh::loadgen::cap
