// abort and repeat: one request after another, until the service stops.

#include <fmt/format.h>

#include <algorithm>

#include "loadgen/stall/baseline.h"
#include "loadgen/stall/modes.h"

namespace eleventh::loadgen {
namespace {

class LeakHunt {
 public:
  explicit LeakHunt(Experiment& experiment) : experiment_(&experiment), users_(&experiment.users()) {}

  void run() {
    prepare();
    while (const std::optional<Blocked> blocked = trigger_until(experiment_->options().max)) {
      const int cap = triggers();
      experiment_->narrator().say("triggers", fmt::format("{} sent", cap));
      experiment_->record_block(*blocked);
      Crowd& stuck = blocked->probe ? *experiment_->probe() : *users_;
      if (experiment_->get_served(stuck, experiment_->options().recovery)) {
        experiment_->conclude_limit(cap, false);
        return;
      }
      // It came back. A limit shows again after about as many requests, and a pause does not.
      if (trigger_until((3 * cap) + 2)) {
        experiment_->conclude_limit(cap, triggers() >= 2 * cap);
        return;
      }
      experiment_->retract("it did not happen again, so it was a pause and no leak");
    }
    experiment_->conclude_no_limit();
  }

 private:
  void prepare() {
    const Baseline baseline = take_baseline(*experiment_);
    Habits habits{.goal = baseline.milestone,
                  .once_served = Habits::Then::kLeave,
                  .slow_reader = users_->habits().slow_reader && !baseline.lifetime};
    if (experiment_->options().mode == Mode::kRepeat) {
      if (!is_success(baseline.status) && baseline.status != 0) {
        // An exhausted pool may give the same status, but only after its acquire timeout.
        habits.accepted_status = baseline.status;
        habits.accepted_within = 3 * baseline.took + 250ms;
        if (experiment_->probe() == nullptr) {
          experiment_->note(
              "This URL fails anyway, so a quick refusal with the same status would go unseen. "
              "Give --probe to rule that out.");
        }
      }
    } else if (baseline.lifetime) {
      cut_after_ = *baseline.lifetime / 2;
      experiment_->note(
          fmt::format("The response comes in one piece, so each request was cut off after {}, half its time.",
                      to_text(*cut_after_)));
    }
    if (baseline.milestone == Milestone::kNone) {
      cut_after_ = 50ms;
      cuts_ = 1;
    }
    users_->set_habits(habits);
    users_->leave_all();
  }

  [[nodiscard]] int triggers() const { return cut_after_ ? cuts_ : users_->ever_served(); }

  std::optional<Blocked> trigger_until(int count) {
    Crowd* probe = experiment_->probe();
    for (;;) {
      experiment_->result().reached = triggers();
      // A request that is cut off shows nothing, so one that is left to finish follows it.
      if (probe != nullptr || cut_after_) {
        if (auto blocked = serve_one(probe != nullptr ? *probe : *users_)) {
          return blocked;
        }
      }
      if (triggers() >= count || slots_return_late()) {
        return std::nullopt;
      }
      if (cut_after_) {
        cut_one(*cut_after_);
      } else if (auto blocked = serve_one(*users_)) {
        return blocked;
      }
    }
  }

  void cut_one(Duration after) {
    const Habits habits = users_->habits();
    users_->set_habits({});
    Visit& user = users_->add();
    experiment_->wait(experiment_->limit(), [&] { return user.trace().connected || !user.present(); });
    experiment_->pause(after);
    user.leave();
    users_->set_habits(habits);
    ++cuts_;
  }

  std::optional<Blocked> serve_one(Crowd& crowd) {
    const Instant start = Clock::now();
    std::optional<Blocked> blocked = experiment_->get_served(crowd, experiment_->limit());
    if (blocked) {
      return blocked;
    }
    delays_ += Clock::now() - start > 10 * experiment_->normal() + 150ms ? 1 : 0;
    // Its second request is given time too: leaving would be one more abort, and go uncounted.
    experiment_->wait(experiment_->late(), [&] { return crowd.waiting() == 0; });
    if (crowd.present() > 0) {
      crowd.leave_all();
    }
    return std::nullopt;
  }

  // Aborts have filled the service several times over, and each time it freed itself.
  bool slots_return_late() {
    constexpr int kEnoughDelays = 6;
    if (experiment_->options().mode != Mode::kAbort || delays_ < kEnoughDelays) {
      return false;
    }
    experiment_->note(
        "Requests often had to wait but were always served: the server notices a departed client "
        "late, and then frees its slot. The test stopped there.");
    return true;
  }

  Experiment* experiment_;
  Crowd* users_;
  std::optional<Duration> cut_after_;
  int cuts_ = 0;
  int delays_ = 0;
};

}  // namespace

void trigger_leak(Experiment& experiment) { LeakHunt(experiment).run(); }

}  // namespace eleventh::loadgen
