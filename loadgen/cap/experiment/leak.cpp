// abort and repeat: one request after another, until the service stops.

#include <fmt/format.h>

#include "loadgen/cap/experiment/procedures.h"
#include "loadgen/cap/judge/refusals.h"

namespace eleventh::loadgen::cap {
namespace {

using enum Phase::Kind;

// How long a request that gets no answer is left open before it is cancelled.
constexpr Duration kSilentRequest = 50ms;
// Requests have waited so often, and each time the service freed itself: it notices departures late.
constexpr int kEnoughDelays = 6;

// A wait that ends by itself is a limit only if it is so many times the usual one.
constexpr int kBeyondTheTail = 15;

// Of requests that were served.
struct Waits {
  Duration sum{};
  int count = 1;

  void add(Duration wait) {
    sum += wait;
    ++count;
  }
  [[nodiscard]] Duration mean() const { return sum / count; }
  [[nodiscard]] Duration normal() const { return 2 * mean(); }
};

class LeakHunt {
 public:
  explicit LeakHunt(Experiment& experiment) : experiment_(&experiment), record_(&experiment.record()) {
    const Baseline& baseline = experiment.baseline();
    if (baseline.shape == Shape::kSilence) {
      cut_after_ = kSilentRequest;
    } else if (baseline.whole_reply() && experiment.plan().mode == Mode::kAbort) {
      cut_after_ = baseline.took / 2;
    }
    record_->triggers = experiment.plan().earlier_triggers + (cut_after_ && baseline.whole_reply() ? 0 : 1);
    experiment.crowd().leave_all();
  }

  void run() {
    while (const std::optional<Role> blocked = trigger_until(record_->plan.max)) {
      const int cap = record_->triggers;
      const Instant from = experiment_->now();
      const bool recovered = recovers(*blocked);
      const Duration waited = experiment_->now() - record_->last(kBlock)->from;
      // It came back. A limit shows again after about as many requests, and a pause does not.
      if (!recovered || (waited > kBeyondTheTail * user_waits_.mean() && stops_again(cap, waited))) {
        return;
      }
      experiment_->add_phase(kWatch, from, record_->triggers);
    }
  }

 private:
  bool recovers(Role role) {
    const Instant from = record_->last(kBlock)->to;
    const bool served = await(role, from + record_->plan.recovery + kBeyondTheTail * user_waits_.mean() / 2);
    experiment_->add_phase(kRecovery, from, record_->triggers, role);
    return served;
  }

  // Twice more, as two pauses can follow one another by chance. Slots come back one by one, as they were
  // taken, so the service rests before each count for as long as the first took to come back, and a margin.
  bool stops_again(int cap, Duration waited) {
    const Duration first_run =
        std::min(record_->last(kBlock)->from - record_->started, record_->plan.recovery);
    for (int times = 0; times < 2; ++times) {
      experiment_->pause(first_run + waited + record_->plan.late(0s));
      const int before = record_->triggers;
      const std::optional<Role> blocked = trigger_until(before + cap + (cap / 4) + 2);
      if (!blocked) {
        return false;
      }
      if (!recovers(*blocked)) {
        break;
      }
    }
    return true;
  }

  // Returns who was kept out, if anybody was.
  std::optional<Role> trigger_until(int count) {
    const bool has_probe = record_->plan.has_probe;
    while (!limits_rate_) {
      // A request that is cut off shows nothing, so one that is left to finish follows it.
      if (const Role role = has_probe ? Role::kProbe : Role::kUser;
          (has_probe || cut_after_) && !serve_one(role)) {
        return role;
      }
      if (record_->triggers >= count || (record_->plan.mode == Mode::kAbort && delays_ >= kEnoughDelays)) {
        break;
      }
      if (cut_after_) {
        cut_one();
      } else if (!serve_one(Role::kUser)) {
        return Role::kUser;
      }
    }
    return std::nullopt;
  }

  void cut_one() {
    Visit& user = experiment_->crowd().send(Role::kUser, {});
    experiment_->wait(record_->plan.limit(0s), [&] { return user.connected || user.gone; });
    experiment_->pause(*cut_after_);
    experiment_->crowd().leave(user);
    ++record_->triggers;
  }

  // Goes on waiting for the last request of `role`, or asks again if that was refused.
  bool await(Role role, Instant deadline) {
    const Visit& last = *std::find_if(record_->visits.rbegin(), record_->visits.rend(),
                                      [&](const Visit& visit) { return visit.role == role; });

    experiment_->wait(deadline - experiment_->now(), [&] { return last.gone.has_value(); });
    const bool served =
        (last.gone && !last.failure) || experiment_->get_served(role, deadline - experiment_->now());
    record_->triggers += served && role == Role::kUser && !cut_after_ ? 1 : 0;
    return served;
  }

  bool serve_one(Role role) {
    const Plan& plan = record_->plan;
    const Instant from = experiment_->now();
    Waits& waits = role == Role::kProbe ? probe_waits_ : user_waits_;
    const Duration limit = plan.limit(waits.normal());
    if (experiment_->get_served(role, limit / 2)) {
      record_->triggers += role == Role::kUser && !cut_after_ ? 1 : 0;
    } else {
      experiment_->ask_control();
      experiment_->look(Moment::kLoaded, 1);
      if (!await(role, from + limit)) {
        experiment_->add_phase(kBlock, from, record_->triggers, role);
        experiment_->await_control();
        experiment_->witness().say("stopped", fmt::format("after {}", record_->triggers));
        return false;
      }
    }
    const Duration took = experiment_->now() - from;
    if (record_->visits.back().refusals_in_a_row > 0 || record_->visits[record_->visits.size() - 2].failure) {
      note_refusal(from);
    } else {
      delays_ += took > plan.late(waits.normal()) ? 1 : 0;
      waits.add(
          std::min(took, plan.late(waits.normal())));  // A wait for a slot must not come to seem normal.
    }
    return true;
  }

  void note_refusal(Instant from) {
    first_refusal_ = first_refusal_.value_or(from);
    if (first_turned_away(*record_, Role::kUser, from, experiment_->now()) != nullptr &&
        find_rate_limit(*record_, *first_refusal_, experiment_->now())) {
      experiment_->add_phase(kRefusals, *first_refusal_, 1);
      experiment_->look(Moment::kLoaded, 1);
      limits_rate_ = true;
    }
  }

  Experiment* experiment_;
  Record* record_;
  std::optional<Duration> cut_after_;
  Waits user_waits_{std::max(record_->baseline->took, record_->plan.earlier_took)};
  Waits probe_waits_{record_->probe_took};
  std::optional<Instant> first_refusal_;
  int delays_ = 0;
  bool limits_rate_ = false;
};

}  // namespace

void trigger_leak(Experiment& experiment) { LeakHunt(experiment).run(); }

}  // namespace eleventh::loadgen::cap
