// Users come and stay, until one is kept out or all have come.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "loadgen/base/errors.h"
#include "loadgen/cap/experiment/procedures.h"
#include "loadgen/cap/judge/admission.h"
#include "loadgen/cap/judge/curve.h"
#include "loadgen/cap/judge/refusals.h"
#include "loadgen/cap/judge/rounds.h"
#include "loadgen/cap/judge/turnover.h"

namespace eleventh::loadgen::cap {
namespace {

// Up to so many users come one at a time, if each is served at once, so that the first kept out is the next.
constexpr int kOneAtATime = 16;
// Steps that take longer than these are made larger, so that there are fewer of them.
constexpr Duration kStepOfOne = 125ms;
constexpr Duration kQuickStep = 50ms;
constexpr Duration kSlowStep = 1s;
// From so many users on, a step is over once all have got past a greeting, and need not wait for the slowest
// tenth.
constexpr int kManyUsers = 16;
// Those who follow the first kept out. They are few, as a server goes on serving waiters after they have
// left; and enough that, of several instances, one with room is found.
constexpr int kFewestChallengers = 5;
constexpr int kMostChallengers = 12;
constexpr int kChallengersOfSeveralInstances = 64;
constexpr Duration kAssessEvery = 100ms;
// A limiter that says 429 may let one in every few seconds, so a block has to last so many times as long.
constexpr int kPatienceWithLimiter = 3;
// Gaps so many times the first user's early ones are worth timing properly.
constexpr int kSuspectGapFactor = 2;
constexpr std::size_t kEarlyGaps = 8;
// If some get events and others do not, the watch lasts up to so many times --timeout.
constexpr int kLongestWatch = 2;
// It ends early only well short of the share that fails, as one of many looks may flatter.
constexpr double kUnsuspectedQueue = (1 - kOnPaceShare) / 2;

class Hold {
 public:
  explicit Hold(Experiment& experiment)
      : experiment_(&experiment),
        crowd_(&experiment.crowd()),
        record_(&experiment.record()),
        plan_(&experiment.plan()) {}

  // Returns false if a limit was found.
  bool climb_to(int top) {
    Duration step_took = record_->baseline->took;
    for (Duration step_before = step_took; !stopped_;) {
      const int before = crowd_->size();
      since_ = experiment_->now();
      crowd_->resize(std::min(next_size(step_took, step_before), top));
      if (!admit_all() || !probe_passes(before)) {
        return false;
      }
      step_before = std::exchange(step_took, experiment_->now() - since_);
      narrate(before, step_took);
      if (crowd_->size() >= top) {
        if (watch()) {
          return !stopped_;
        }
      } else if ((falls_behind() || takes_turns(step_took, step_before)) && !time_streams()) {
        return false;
      }
    }
    return false;
  }

 private:
  [[nodiscard]] int next_size(Duration step_took, Duration step_before) const {
    const int size = std::max(crowd_->size(), 1);
    // One slow step among the first may be a pool opening a connection, or a busy machine.
    if (size < kOneAtATime && std::min({step_took, step_before, record_->baseline->took}) < kStepOfOne) {
      return crowd_->size() + 1;
    }
    if (step_took < kQuickStep) {
      return size * 3 / 2;
    }
    // A step that is slower than the one before may have met a queue, which a large one would only lengthen.
    const bool slow_anyway = (step_took >= kSlowStep || record_->baseline->took >= kSlowStep / 4) &&
                             step_took < step_before * 3 / 2;
    return size * (slow_anyway ? 4 : 2);
  }

  [[nodiscard]] Milestone goal() const {
    const Baseline& baseline = *record_->baseline;
    const Milestone deepest = std::min(baseline.furthest, kPastGreeting);
    return crowd_->size() < kManyUsers ? baseline.milestone : deepest;
  }

  [[nodiscard]] bool all_admitted() const {
    const bool slow = experiment_->now() - since_ > plan_->late(0s) && crowd_->size() >= kManyUsers;
    return crowd_->short_of(goal()) <=
           (slow && crowd_->size() < plan_->max && !challenged_at_ ? crowd_->size() / 10 : 0);
  }

  void narrate(int before, Duration took) {
    const int size = crowd_->size();
    const std::string who =
        size == before + 1 ? fmt::format("user {}", size) : fmt::format("users {}-{}", before + 1, size);
    if (size > before) {
      experiment_->witness().say(
          who, fmt::format("{} within {}", goal() > kConnected ? "served" : "connected", to_text(took)));
    }
  }

  // Waits until the newcomers are served. Returns false if a limit was found.
  bool admit_all() {
    challenged_at_.reset();
    const Duration every = crowd_->size() > kOneAtATime ? 5ms : 0ms;
    while (!experiment_->wait(kAssessEvery, [&] { return all_admitted(); }, every)) {
      if (!keep_pressing() || (falls_behind() && !time_streams())) {
        return false;
      }
    }
    return true;
  }

  // One look at users who are not all served. Returns false if a limit was found.
  bool keep_pressing() {
    const Instant now = experiment_->now();
    if (find_rate_limit(*record_, since_, now)) {
      experiment_->add_phase(Phase::Kind::kRefusals, since_, crowd_->size());
      experiment_->look(Moment::kLoaded, crowd_->size());
      return false;
    }
    const Admission admission = assess_admission(*record_, since_, now);
    const Duration late = plan_->late(admission.normal);
    const bool all_let_in = crowd_->short_of(admission.milestone) == 0;
    if (admission.kept_out == nullptr &&
        (all_let_in || now - std::max(admission.peak_since, since_) < late)) {
      return true;
    }
    if (!challenged_at_ || admission.peak != challenged_peak_ ||
        admission.milestone != challenged_milestone_) {
      challenge(admission);
    } else if (admission.kept_out != nullptr && now - *challenged_at_ >= plan_->late(admission.onset) &&
               !awaits_limiter(admission) && !awaits_ghosts(admission)) {
      experiment_->await_control();
      // A server that takes waiters in slowly has now done so.
      experiment_->look(Moment::kLoaded, crowd_->size());
      // The proof must begin with fresh refusals.
      experiment_->wait(plan_->limit(0s), [&] { return some_kept_out(); }, kAssessEvery);
      dismiss_strangers();
      if (prove_block(*experiment_, since_)) {
        return false;
      }
      since_ = experiment_->now();
      challenged_at_.reset();
    }
    return true;
  }

  [[nodiscard]] bool some_kept_out() const {
    return assess_admission(*record_, since_, experiment_->now()).kept_out != nullptr;
  }

  [[nodiscard]] bool awaits_limiter(const Admission& admission) const {
    return admission.kept_out->status == kTooManyRequests &&
           experiment_->now() - admission.peak_since < kPatienceWithLimiter * plan_->limit(admission.normal);
  }

  [[nodiscard]] bool awaits_ghosts(const Admission& admission) const {
    return admission.last_hang_up && experiment_->now() - *admission.last_hang_up < plan_->recovery;
  }

  // Whether one of the last challengers was served while somebody who came before them is still kept out.
  [[nodiscard]] bool overtaken(Milestone milestone) const {
    const auto served = [&](const Visit& visit) { return !visit.failure && visit.reached(milestone); };
    return crowd_->count(
               [&](const Visit& visit) { return visit.index >= first_challenger_ && served(visit); }) > 0 &&
           crowd_->count([&](const Visit& visit) {
             return (visit.index < first_challenger_ || visit.failure) && !served(visit);
           }) > 0;
  }

  // More come. If they are served, whoever waits was unlucky, or met one full instance among several.
  void challenge(const Admission& admission) {
    const bool again = challenged_at_ && admission.milestone == challenged_milestone_;
    const int usual = std::clamp(admission.peak, kFewestChallengers, kMostChallengers);
    const int wanted = again ? (overtaken(admission.milestone) ? kChallengersOfSeveralInstances : 0) : usual;
    const auto waits = [&](const Visit& visit) { return !visit.gone && !visit.reached(admission.milestone); };
    const int refused =
        crowd_->count([](const Visit& visit) { return visit.refusals_in_a_row >= kRefusalsToTurnAway; });
    if (plan_->crowd == 0) {
      experiment_->ask_control();
    }
    const int size = std::min(crowd_->size() + std::max(wanted - refused, 0), plan_->max);
    // With no room under --max, they take the place of those who have waited far too long.
    if (admission.kept_out != nullptr && size == crowd_->size() && admission.waiting <= usual) {
      crowd_->dismiss(usual, waits);
    }
    first_challenger_ = size > crowd_->size() ? record_->visits.size() : first_challenger_;
    crowd_->resize(size);
    if (plan_->crowd > 0) {
      crowd_->resize(std::max(size, admission.peak + plan_->crowd + 1));
      experiment_->pause(plan_->late(0s));
      experiment_->ask_control();
    }
    send_strangers();
    challenged_at_ = experiment_->now();
    challenged_peak_ = admission.peak;
    challenged_milestone_ = admission.milestone;
    experiment_->pause(plan_->late(0s) / 2);  // For them to get as far as they can.
    experiment_->look(Moment::kLoaded, crowd_->size());
  }

  void dismiss_strangers() {
    for (Visit* stranger : std::exchange(strangers_, {})) {
      crowd_->leave(*stranger);
    }
  }

  void send_strangers() {
    dismiss_strangers();
    for (const auto& [role, possible] : {std::pair(Role::kWithoutCookie, plan_->has_cookie),
                                         std::pair(Role::kOwnConnection, plan_->http2)}) {
      if (possible) {
        strangers_.push_back(&crowd_->send(role, crowd_->habit()));
      }
    }
  }

  bool probe_passes(int harmless) {
    dismiss_strangers();
    return !plan_->has_probe || !narrow_by_probe(*experiment_, harmless, crowd_->size());
  }

  // Whether the latest gaps between events are far longer than the first user's early ones.
  [[nodiscard]] bool falls_behind() const {
    const std::vector<Instant>& first = record_->visits[first_user_].deliveries;
    const std::size_t gaps = std::min(first.size(), kEarlyGaps + 1) - 1;
    if (timed_ || record_->baseline->shape != Shape::kStream || first.size() < 2) {
      return false;
    }
    const Duration early = (first[gaps] - first[0]) / static_cast<int>(gaps);
    const Duration suspect = kSuspectGapFactor * early + plan_->late(0s) / 4;
    const int behind = crowd_->count([&](const Visit& visit) {
      const std::vector<Instant>& times = visit.deliveries;
      return times.size() > (record_->baseline->furthest > kFirstDelivery ? 2U : 1U) &&
             times.back() - times[times.size() - 2] > suspect;
    });
    return crowd_->size() >= kOneAtATime && 2 * behind > crowd_->size();
  }

  // Whether steps have grown long, and longer with their size, as they do when streams queue for each event.
  [[nodiscard]] bool takes_turns(Duration step_took, Duration step_before) const {
    return !timed_ && record_->baseline->shape == Shape::kStream && step_before > plan_->patience &&
           step_took > step_before * 3 / 2;
  }

  // Returns false if the pace shows a limit. A full CPU slows any service, and may hide a cap further up.
  bool time_streams() {
    timed_ = true;
    const int users = crowd_->size();
    const Round& round = measure_pace(*experiment_, users, plan_->step);
    if (round.cpu.is_full() || round.in_step || some_kept_out()) {
      return true;
    }
    const bool on_pace = follow_curve(*experiment_, users);
    crowd_->resize(on_pace ? users : 0);
    return on_pace;
  }

  // All have been let in, but a slot may be taken after a greeting, or for each event. Returns false if users
  // were kept out and then were not, so that the climb goes on.
  bool watch() {
    Instant from = experiment_->now();
    const int users = crowd_->size();
    const bool can_flow = record_->baseline->shape != Shape::kQuickReply;
    for (challenged_at_.reset();; experiment_->pause(kAssessEvery)) {
      const Instant now = experiment_->now();
      const Admission admission = assess_admission(*record_, since_, now);
      if (admission.kept_out != nullptr) {
        stopped_ = !keep_pressing();
        if (stopped_ || !challenged_at_) {
          return stopped_;
        }
        continue;
      }
      const Flow flow = assess_flow(*record_, from, now);
      const Duration longest = flow.flowing > 0 ? kLongestWatch * plan_->timeout : plan_->timeout;
      const auto all_well = [&] {
        return flow.reaches_all() && flow.cut_off <= kStrayShare * users && !admission.waits_grew &&
               share_queued(*record_, users, from, now) <= kUnsuspectedQueue;
      };
      if (now - from > plan_->limit(0s) && (!can_flow || all_well() || now - from >= longest)) {
        break;
      }
    }
    // What some got early in a long watch may have been the last of what all get on arrival.
    if (can_flow && !assess_flow(*record_, from, experiment_->now()).reaches_all()) {
      from = std::max(from, experiment_->now() - plan_->timeout);
    }
    const Instant to = experiment_->now();
    const Flow flow = assess_flow(*record_, from, to);
    experiment_->look(Moment::kLoaded, users);
    if (!probe_passes(users / 2)) {
      stopped_ = true;
      return true;
    }
    record_->phases.push_back({.kind = Phase::Kind::kWatch, .users = users, .from = from, .to = to});
    if (record_->baseline->shape == Shape::kStream && flow.flowing > 0 && flow.reaches_all()) {
      const Round& round = measure_pace(*experiment_, users, plan_->step);
      // What all got may have been the rest of a greeting, so the watch begins again.
      if (round.heard > 0 && !reaches_all(round) && !std::exchange(watched_again_, true)) {
        return false;
      }
      // With no events in the round, it was one broadcast that all got, and there is no pace to keep.
      stopped_ = round.heard > 0 && !follow_curve(*experiment_, users);
    }
    return true;
  }

  Experiment* experiment_;
  Crowd* crowd_;
  Record* record_;
  const Plan* plan_;
  std::size_t first_user_ = crowd_->oldest_present();
  Instant since_;
  std::optional<Instant> challenged_at_;
  std::size_t first_challenger_ = 0;
  int challenged_peak_ = 0;
  Milestone challenged_milestone_ = kNothing;
  std::vector<Visit*> strangers_;
  bool timed_ = false;
  bool watched_again_ = false;
  bool stopped_ = false;
};

void check_connection_stays(Experiment& experiment) {
  constexpr Duration kTimeToClose = 50ms;
  Visit& user = experiment.crowd().send(Role::kUser, experiment.crowd().habit());
  experiment.wait(experiment.plan().limit(0s), [&] { return user.completed || user.gone; });
  experiment.pause(kTimeToClose);
  if (user.gone && !user.failure) {
    throw NoJudgement(
        "the response ends at once and the server closes the connection, so users hold nothing. Aim at a "
        "stream, or use check or sweep");
  }
  experiment.crowd().adopt(user);
}

}  // namespace

void hold_users(Experiment& experiment) {
  const Plan& plan = experiment.plan();
  if (experiment.baseline().shape == Shape::kQuickReply) {
    check_connection_stays(experiment);
  }
  experiment.crowd().resize(1);
  Hold hold(experiment);
  if (plan.min_cap == 0 || plan.min_cap == plan.max || hold.climb_to(plan.min_cap)) {
    hold.climb_to(plan.max);
  }
}

}  // namespace eleventh::loadgen::cap
