// Users who are all served, but perhaps later than a lone one.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "loadgen/cap/judge/admission.h"
#include "loadgen/cap/judge/curve.h"
#include "loadgen/cap/judge/parts.h"
#include "loadgen/cap/judge/refusals.h"
#include "loadgen/cap/judge/rounds.h"
#include "loadgen/cap/judge/timed_cap.h"
#include "loadgen/cap/judge/turnover.h"

namespace eleventh::loadgen::cap {
namespace {

// Users who differ in one respect are not under the same cap if so many times more of them are served.
constexpr double kOtherCapFactor = 1.5;

const Round* last_round(const Record& record, Role role, int users = 0) {
  const auto found = std::find_if(record.rounds.rbegin(), record.rounds.rend(), [&](const Round& round) {
    return round.role == role && round.kind != Round::Kind::kBurst && (users == 0 || round.users == users);
  });
  return found == record.rounds.rend() ? nullptr : &*found;
}

void find_owner(const Record& record, const Curve& curve, Verdict& verdict) {
  const auto escapes = [&](Role role) {
    const Round* round = last_round(record, role);
    // A much quicker reply is another page, such as the one that asks for a login.
    return round != nullptr && round->failures == 0 && to_seconds(round->cycles.mean()) > curve.pace / 2 &&
           served_at_once(*round, curve.pace) > kOtherCapFactor * curve.served;
  };
  if (escapes(Role::kOwnConnection)) {
    verdict.owner = Owner::kConnection;
  } else if (const Round* shared = last_round(record, Role::kFirstCredential);
             shared != nullptr && kOtherCapFactor * served_at_once(*shared, curve.pace) < curve.served) {
    verdict.owner = Owner::kCredential;
    verdict.cap = TimedCap{.served = served_at_once(*shared, curve.pace)}.rounded();
    verdict.estimate.reset();
  } else if (escapes(Role::kWithoutCookie)) {
    verdict.owner = Owner::kCredential;
  }
}

std::optional<Duration> bearable_wait(const Record& record, const Curve& curve) {
  const Round* round = last_round(record, Role::kUser, record.plan.max);
  if (round == nullptr || round->cycles.count == 0 || round->turned_away > 0 ||
      round->unfinished > kStrayShare * round->users) {
    return std::nullopt;
  }
  const Duration usual = round->cycles.percentile(100 * (1 - kStrayShare));
  return usual <= record.plan.limit(from_seconds(curve.pace)) ? std::optional(usual) : std::nullopt;
}

Estimate estimate_of(const Record& record, const Curve& curve, const TimedCap& cap) {
  const bool replayed = cap.method == TimedCap::Method::kReplay;
  return {.served = cap.served,
          .error = replayed ? std::log(cap.most / cap.least) / (2 * kErrorsOfARange) : curve.error(),
          .alone = from_seconds(curve.pace),
          .plateau = *curve.plateau,
          .bearable_wait = bearable_wait(record, curve)};
}

std::string doubt_about(const Record& record, const Round& plateau, const TimedCap& cap) {
  if (!refusals_fit_cap(record, plateau, cap.rounded())) {
    return fmt::format(
        "requests are refused past about {} at once, or {:.0f} a second, but not always when so many are "
        "being "
        "served, so it may be a cap or a rate limit; give --metrics, or run it on the service's machine",
        cap.rounded(), plateau.per_second());
  }
  if (!cap.is_precise()) {
    return fmt::format(
        "there is a cap of between {} and {:.0f} users, but the times scatter too widely to say more within "
        "the "
        "deadline; raise --deadline, or give --metrics",
        std::max(static_cast<int>(cap.least), 1), std::ceil(cap.most));
  }
  return "";
}

// Under a shared clock all streams start at the same few instants, which say little of how long that takes.
bool starts_on_time(const Record& record, const Phase& watch) {
  const Round* round = last_round(record, Role::kUser, watch.users);
  return (round != nullptr && round->in_step && reaches_all(*round)) ||
         share_queued(record, watch.users, watch.from, watch.to) <= 1 - kOnPaceShare;
}

// Whether users stayed, and were watched, until it was clear that none was left out.
bool watch_passed(const Record& record, const Phase& watch) {
  const Flow flow = assess_flow(record, watch.from, watch.to);
  const Admission admission = assess_admission(record, watch.from, watch.to);
  return (flow.quiet_for_all() || flow.reaches_all()) && flow.cut_off <= kStrayShare * watch.users &&
         admission.kept_out == nullptr && !admission.waits_grew &&
         !were_refused(record, watch.users, watch.to) && starts_on_time(record, watch);
}

bool is_on_pace(const Record& record, int users) {
  const std::optional<Curve> curve = fit_curve(record, users);
  const bool compared = users == 1 || std::ranges::any_of(record.rounds, [&](const Round& round) {
                          return round.kind != Round::Kind::kBurst && round.users <= kCalmShare * users;
                        });
  return curve && compared && curve->largest == users && curve->keeps_pace && curve->is_certain();
}

}  // namespace

bool judge_pace(const Record& record, Verdict& verdict) {
  const std::optional<Curve> curve = fit_curve(record, record.plan.max);
  if (!curve || curve->keeps_pace) {
    return false;
  }
  const Round& plateau = *curve->plateau;
  const bool replies = record.baseline->whole_reply();
  if (const auto served = count_served_among_idle(record, *curve)) {
    set_limit(verdict, Pattern::kHeld, *served, std::nullopt);
    verdict.notes.emplace_back("The users past the cap get heartbeats, or far fewer events than the others.");
    return true;
  }
  if (!curve->is_certain()) {
    return false;
  }
  const Visit* refused = first_turned_away(record, Role::kUser, plateau.from, plateau.to);
  const TimedCap cap = find_timed_cap(record, *curve);
  set_limit(verdict, Pattern::kQueue, cap.rounded(),
            refused != nullptr ? std::optional(blocked_at(*refused, plateau.to)) : std::nullopt);
  verdict.finding = refused == nullptr && !replies ? Finding::kSlows : verdict.finding;
  if (cap.method != TimedCap::Method::kRefusals) {
    verdict.estimate = estimate_of(record, *curve, cap);
  }
  verdict.doubt = doubt_about(record, plateau, cap);
  find_owner(record, *curve, verdict);
  verdict.reached = *verdict.cap;
  return true;
}

int most_served_well(const Record& record) {
  int most = 0;
  if (record.baseline->shape == Shape::kReply || record.plan.mode == Mode::kSweep) {
    for (const Round& round : record.rounds) {
      most = round.users > most && is_on_pace(record, round.users) ? round.users : most;
    }
    return most;
  }
  for (const Phase& watch : record.phases) {
    if (watch.kind == Phase::Kind::kWatch && watch_passed(record, watch)) {
      const Round* round = last_round(record, Role::kUser, watch.users);
      const bool timed = record.baseline->shape == Shape::kStream &&
                         assess_flow(record, watch.from, watch.to).flowing > 0 &&
                         (round == nullptr || round->heard > 0);
      const bool kept_pace = round != nullptr && reaches_all(*round) && is_on_pace(record, watch.users);
      most = !timed || kept_pace ? std::max(most, watch.users) : most;
    }
  }
  return most;
}

}  // namespace eleventh::loadgen::cap
