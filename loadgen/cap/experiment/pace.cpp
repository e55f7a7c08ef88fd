// Rounds that are timed, and the choice of their sizes.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "loadgen/base/text.h"
#include "loadgen/cap/experiment/procedures.h"
#include "loadgen/cap/judge/curve.h"
#include "loadgen/cap/judge/refusals.h"
#include "loadgen/cap/judge/rounds.h"
#include "loadgen/cap/judge/timed_cap.h"

namespace eleventh::loadgen::cap {
namespace {

// Slower replies are timed in single waves, which need no warm-up. Quicker ones would be slowed by arriving
// together.
constexpr Duration kSlowReply = 1s;
// Past this the climb takes larger steps.
constexpr Duration kQuickPace = 200ms;
constexpr Duration kLongestRound = 8s;
// Rounds on the plateau have so many times the cap: the first to measure it, the second to show that it is
// flat.
constexpr int kPlateauReach = 2;
constexpr int kFlatFactor = 3;
// Calm rounds stay below the most that counts as calm, so that they still do when the estimate moves.
constexpr double kCalmSizeShare = 0.85;
// The standard error to aim for: small enough to round to the right user, but no smaller than a steady
// machine allows; and after kPatientRefining, or with a full CPU, one that keeps the cap within a tenth.
constexpr double kUsersOfError = 0.15;
constexpr double kLeastError = 0.01;
constexpr double kCoarseError = 0.02;
constexpr double kErrorWithFullCpu = 0.1;
constexpr Duration kPatientRefining = 15s;
// Fewer calm samples than this may have missed a kind of reply that is rare and slow.
constexpr double kAmpleSamples = 100;
// In the mode `hold`, bursts grow one at a time for so long, since a deadlock can be met only once.
constexpr Duration kTimeForBursts = 12s;
constexpr int kLargestCautiousBurst = 64;
constexpr int kTriesAfterPause = 2;
// A server may take so many more turns for a stream before it notices that the user has left.
constexpr int kTurnsOfAGhost = 3;

bool in_waves(Experiment& experiment) {
  const std::deque<Round>& rounds = experiment.record().rounds;
  if (!experiment.baseline().whole_reply() || experiment.baseline().took <= kSlowReply ||
      std::ranges::count(rounds, Round::Kind::kSteady, &Round::kind) > 0) {
    return false;
  }
  // To measure a cap through times that vary takes many samples, and waves leave slots idle.
  const std::optional<Curve> curve = fit_curve(experiment.record(), experiment.plan().max);
  return !curve || curve->keeps_pace || !curve->scatters;
}

// Until the queue has settled at its new length. Those who left may have requests in it still.
void warm_up(Experiment& experiment, int users, Duration pace) {
  Crowd& crowd = experiment.crowd();
  const int before = crowd.size();
  crowd.resize(users);
  const Instant from = experiment.now();
  const bool listens = crowd.habit().then == Habit::Then::kListen;
  const std::deque<Round>& rounds = experiment.record().rounds;
  const Duration turn = rounds.empty() ? pace : std::max(pace, rounds.back().cycles.mean());
  const bool ghosts = listens && before > users && turn > pace * 5 / 4;
  // The first event may have waited for us, while we looked or sent others away.
  const std::size_t turns = ghosts ? kTurnsOfAGhost : (listens ? 2 : 1);
  const Duration longest =
      experiment.plan().limit(pace) + (kTurnsOfAGhost + 1) * turn * std::max(users / std::max(before, 1), 1);
  const auto unsettled = [&](const Visit& visit) {
    const auto since =
        static_cast<std::size_t>(visit.deliveries.end() - std::ranges::lower_bound(visit.deliveries, from));
    return !visit.gone && visit.started <= from &&
           (visit.deliveries.size() < (listens ? 2U : 1U) || since < turns);
  };
  // Where streams end, some of their users are always new.
  const auto settled = [&] { return crowd.retiring() == 0 && crowd.count(unsettled) <= users / 10; };
  experiment.wait(longest, settled, pace / 4);
}

const Round& measure_steady(Experiment& experiment, int users, Duration least) {
  Record& record = experiment.record();
  Crowd& crowd = experiment.crowd();
  const Duration pace = known_pace(experiment);
  warm_up(experiment, users, pace);
  const std::size_t first_visit = crowd.oldest_present();
  experiment.witness().cpu_use();
  Round round{.role = crowd.role(), .users = users, .from = experiment.now()};
  experiment.pause(std::max(least, 2 * pace));
  // If nothing is coming, the round goes on until that is known to be more than a pause.
  const std::size_t deliveries = crowd.deliveries();
  Round summary =
      sum_up(record, {.role = round.role, .users = users, .from = round.from, .to = experiment.now()}, pace,
             first_visit);
  if (summary.paused) {
    experiment.wait(experiment.plan().standstill(pace), [&] { return crowd.deliveries() > deliveries; });
    experiment.pause(pace / 2);
    round.to = experiment.now();
    summary = sum_up(record, round, pace, first_visit);
  }
  summary.cpu = experiment.witness().cpu_use();
  return record.rounds.emplace_back(std::move(summary));
}

class CurveFollower {
 public:
  CurveFollower(Experiment& experiment, int goal)
      : experiment_(&experiment), record_(&experiment.record()), goal_(goal) {}

  bool run() {
    for (;;) {
      const std::optional<Curve> curve = fit_curve(*record_, record_->plan.max);
      const std::optional<int> users = curve ? next_size(*curve) : 1;
      if (!users) {
        if (!curve->keeps_pace) {
          conclude(*curve);
        } else if (experiment_->baseline().whole_reply()) {
          experiment_->look(Moment::kLoaded, experiment_->crowd().size());
          retire_all();
        }
        return curve->keeps_pace;
      }
      const Round& round =
          measure_pace(*experiment_, *users, curve ? length_for(*curve, *users) : record_->plan.step);
      if ((round.turned_away > 0 && shows_rate_limit(*users)) ||
          (round.stopped && confirm_stop(*experiment_, *users))) {
        return false;
      }
    }
  }

 private:
  [[nodiscard]] int growth() const {
    const Duration pace = known_pace(*experiment_);
    return in_waves(*experiment_) ? 8 : (pace > kQuickPace && record_->plan.mode != Mode::kSweep ? 4 : 2);
  }

  [[nodiscard]] double wanted_error(const Curve& curve) const {
    if (curve.plateau->cpu.is_full()) {
      return kErrorWithFullCpu;
    }
    return experiment_->now() - started_ > kPatientRefining
               ? kCoarseError
               : std::clamp(kUsersOfError / curve.served, kLeastError, kCoarseError);
  }

  [[nodiscard]] bool knows_cap(const Curve& curve) const {
    if (curve.calm_rounds < 2) {
      return false;
    }
    const TimedCap cap = find_timed_cap(*record_, curve);
    if (curve.error() <= wanted_error(curve)) {
      return cap.is_precise() || curve.plateau->cpu.is_full();
    }
    if (cap.method != TimedCap::Method::kThroughput && cap.least == cap.most) {
      return curve.calm_samples >= kAmpleSamples / 2;
    }
    return cap.is_precise() && curve.calm_samples >= kAmpleSamples &&
           experiment_->now() - started_ > kPatientRefining;
  }

  // Empty once no further round is needed.
  std::optional<int> next_size(const Curve& curve) {
    const int calm = std::max(static_cast<int>(kCalmSizeShare * curve.calm_up_to), 1);
    const int smallest = std::ranges::min(record_->rounds | std::views::transform(&Round::users));
    if (curve.keeps_pace && curve.largest < goal_) {
      return std::min(curve.largest * growth(), goal_);
    }
    if (smallest > calm) {
      return std::max(smallest / 8, 1);
    }
    if (curve.keeps_pace) {
      return curve.is_certain()
                 ? std::nullopt
                 : std::optional(curve.pace_error > curve.plateau_error || curve.calm_rounds < 2
                                     ? calm
                                     : curve.largest);
    }
    if (curve.largest < std::min<double>(record_->plan.max, kFlatFactor * curve.served)) {
      return std::min(static_cast<int>(kFlatFactor * curve.served * 1.1) + 2, record_->plan.max);
    }
    // Smaller rounds served more than the largest seemed to, so that one may have been disturbed.
    if (curve.served > curve.full_from &&
        std::ranges::count(record_->rounds, curve.largest, &Round::users) < 2) {
      return curve.largest;
    }
    if (count_served_among_idle(*record_, curve)) {
      return std::nullopt;
    }
    if (curve.is_certain()) {
      experiment_->use_extension();
      if (knows_cap(curve) || experiment_->time_left() < time_to_conclude(curve)) {
        return std::nullopt;
      }
    }
    const int full =
        std::min(static_cast<int>(std::ceil(std::max(kPlateauReach * curve.served, curve.full_from))) + 1,
                 curve.largest);
    const double plateau_error = curve.plateau_error * (curve.plateau_rounds > 1 ? 1 : 2);
    return curve.calm_rounds < 2 || curve.pace_error > plateau_error ? calm : full;
  }

  // Long enough for the samples that are lacking, if a round may be.
  [[nodiscard]] Duration length_for(const Curve& curve, int users) const {
    if (users > curve.largest || curve.calm_rounds < 2 || curve.plateau_rounds < (curve.keeps_pace ? 1 : 2)) {
      return record_->plan.step;
    }
    const double wanted = curve.keeps_pace ? 2 * kCoarseError : wanted_error(curve);
    const double samples =
        2 * (users > curve.served ? curve.plateau_variation : curve.variation) / (wanted * wanted);
    const Duration needed =
        from_seconds(std::min(samples * curve.pace / std::min<double>(users, curve.served), 3600.0));
    return std::max(std::min({needed / 2, kLongestRound, experiment_->time_left() / 4}), record_->plan.step);
  }

  [[nodiscard]] Duration time_to_conclude(const Curve& curve) const {
    constexpr int kTurnsOfALastLook = 8;
    return kTurnsOfALastLook * from_seconds(curve.pace) + record_->plan.patience;
  }

  // Looks at the service while its queue is long.
  void conclude(const Curve& curve) {
    const int users =
        std::min(static_cast<int>(kFlatFactor * curve.served) + kLookMargin, curve.largest + kLookMargin);
    const bool cpu_full = curve.plateau->cpu.is_full();
    look(std::min(users, record_->plan.max), from_seconds(curve.pace));
    try_strangers(std::min(users, record_->plan.max), curve);
    // Any service runs out of CPU at last. Whether its users mind shows with the most of them.
    if (cpu_full && record_->plan.mode != Mode::kSweep && experiment_->baseline().whole_reply()) {
      measure_pace(*experiment_, record_->plan.max, record_->plan.patience);
    }
    retire_all();
  }

  void retire_all() {
    experiment_->crowd().resize(0);
    experiment_->wait(record_->plan.recovery, [&] { return experiment_->crowd().retiring() == 0; });
  }

  void look(int users, Duration pace) {
    experiment_->crowd().resize(users);
    experiment_->pause(std::min(2 * pace, record_->plan.late(0s)) + record_->plan.late(0s) / 2);
    experiment_->ask_control();
    experiment_->await_control();
    experiment_->look(Moment::kLoaded, users);
  }

  void try_strangers(int users, const Curve& curve) {
    const Plan& plan = record_->plan;
    const bool may_be_each = plan.credentials > 1 && curve.served > kOnPaceShare * plan.credentials;
    for (const auto& [role, possible] :
         {std::pair(Role::kWithoutCookie, plan.has_cookie), std::pair(Role::kOwnConnection, plan.http2),
          std::pair(Role::kFirstCredential, may_be_each)}) {
      if (possible) {
        experiment_->crowd().leave_all();
        experiment_->crowd().set_role(role);
        measure_pace(*experiment_, users, plan.step);
        experiment_->crowd().leave_all();
        experiment_->crowd().set_role(Role::kUser);
      }
    }
  }

  // Refused users go on asking for a while. It is tried once, as a cap would refuse in every later round too.
  bool shows_rate_limit(int users) {
    constexpr int kFewestToPress = 4;
    if (std::exchange(pressed_, true) || !experiment_->baseline().whole_reply()) {
      return false;
    }
    const Instant from = record_->rounds.back().from;
    const Plan& plan = record_->plan;
    const bool says_so =
        first_turned_away(*record_, Role::kUser, from, experiment_->now())->status == kTooManyRequests;
    // After a rest, a limiter lets in more together than it does while it is pressed. A cap does not.
    retire_all();
    experiment_->pause(std::min(kFewestToPress * known_pace(*experiment_), plan.patience));
    experiment_->crowd().resize(std::min(std::max(kFlatFactor * users, kFewestToPress), plan.max));
    const auto shown = [&] { return find_rate_limit(*record_, from, experiment_->now()).has_value(); };
    const bool limited =
        experiment_->wait((says_so ? 4 : 2) * plan.limit(known_pace(*experiment_)), shown, plan.late(0s));
    experiment_->add_phase(Phase::Kind::kRefusals, from, users);
    experiment_->look(Moment::kLoaded, experiment_->crowd().size());
    return limited;
  }

  static constexpr int kLookMargin = 8;  // So that even a tiny cap has a queue that is plain to see.

  Experiment* experiment_;
  Record* record_;
  int goal_;
  Instant started_ = experiment_->now();
  bool pressed_ = false;
};

}  // namespace

Duration known_pace(Experiment& experiment) {
  const Record& record = experiment.record();
  if (const auto curve = fit_curve(record, record.plan.max);
      curve && curve->calm_rounds > 0 && curve->served > 0 &&
      (record.rounds.size() > 1 || record.baseline->whole_reply())) {
    return std::max<Duration>(from_seconds(curve->pace), 1ms);
  }
  if (record.baseline->whole_reply()) {
    return std::max<Duration>(record.baseline->took, 1ms);
  }
  const auto first = std::ranges::find_if(record.visits, [](const Visit& visit) {
    return visit.role == Role::kUser && visit.deliveries.size() > 1;
  });
  if (first == record.visits.end()) {
    return record.plan.patience;
  }
  constexpr std::size_t kEarlyGaps = 8;
  const std::size_t gaps = std::min(first->deliveries.size() - 1, kEarlyGaps);
  return std::max<Duration>((first->deliveries[gaps] - first->deliveries[0]) / static_cast<int>(gaps), 1ms);
}

const Round& measure_pace(Experiment& experiment, int users, Duration least) {
  for (int tries = 0;; ++tries) {
    const Round& round =
        in_waves(experiment)
            ? send_wave(experiment, users, Round::Kind::kWave)
            : measure_steady(experiment, users, std::max(least / (1 + 2 * tries), experiment.plan().step));
    experiment.witness().say(
        count_of(static_cast<unsigned>(users), "user"),
        fmt::format("{:.1f} a second, each in {}", round.per_second(), to_text(round.cycles.mean())));
    if (!round.paused || round.stopped || round.turned_away > 0 || tries == kTriesAfterPause) {
      return round;
    }
  }
}

bool follow_curve(Experiment& experiment, int goal) { return CurveFollower(experiment, goal).run(); }

void time_replies(Experiment& experiment) {
  const Plan& plan = experiment.plan();
  if (const Round& alone = measure_pace(experiment, 1, plan.step);
      alone.stopped && alone.turned_away == 0 && confirm_stop(experiment, 1)) {
    return;
  }
  const Instant start = experiment.now();
  const double pace = to_seconds(known_pace(experiment));
  double most_served = 1;
  const auto go_on = [&](const Round& burst) {
    most_served = std::max(most_served, std::min<double>(served_at_once(burst, pace), burst.users));
    return burst.turned_away == 0 &&
           burst.users < std::min<double>(kLargestCautiousBurst, kFlatFactor * most_served + 2) &&
           experiment.now() - start < kTimeForBursts;
  };
  const bool refuses_one = experiment.record().rounds.back().turned_away > 0;
  if ((refuses_one || in_waves(experiment) || climb_bursts(experiment, go_on)) &&
      (plan.min_cap == 0 || follow_curve(experiment, plan.min_cap))) {
    follow_curve(experiment, plan.max);
  }
}

}  // namespace eleventh::loadgen::cap
