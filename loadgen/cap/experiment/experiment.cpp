#include "loadgen/cap/experiment/experiment.h"

#include <algorithm>

#include "loadgen/base/errors.h"
#include "loadgen/base/process.h"
#include "loadgen/base/text.h"
#include "loadgen/cap/experiment/procedures.h"
#include "loadgen/cap/judge/admission.h"
#include "loadgen/cap/judge/refusals.h"

namespace eleventh::loadgen::cap {
namespace {

// How often Ctrl-C is looked for, and progress is shown.
constexpr Duration kLongestStep = 100ms;
constexpr Duration kLookPoll = 2ms;
constexpr Duration kPauseBeforeAskingAgain = 100ms;

// The end of the time is kept for the look at the aftermath.
Duration reserve_of(const Plan& plan) { return std::min(plan.limit(0s), plan.deadline / 8); }

void run_mode(Experiment& experiment) {
  take_baseline(experiment);
  switch (experiment.plan().mode) {
    case Mode::kAbort:
    case Mode::kRepeat:
      trigger_leak(experiment);
      break;
    case Mode::kBurst:
      climb_bursts(experiment, [](const Round&) { return true; });
      break;
    case Mode::kSweep:
      follow_curve(experiment, experiment.plan().max);
      break;
    default:
      (experiment.baseline().shape == Shape::kReply ? time_replies : hold_users)(experiment);
  }
}

// Does the service still serve, now that all have left?
void look_at_aftermath(Experiment& experiment) {
  const Record& record = experiment.record();
  const Role role = record.plan.has_probe ? Role::kProbe : Role::kUser;
  const Phase* recovery = record.last(Phase::Kind::kRecovery);
  const Phase* watch = record.last(Phase::Kind::kWatch);
  recovery = recovery != nullptr && watch != nullptr && watch->to > recovery->to ? nullptr : recovery;
  const Instant from = experiment.now();
  const bool waited_already = recovery != nullptr && recovery->to - recovery->from >= record.plan.recovery;
  const bool just_served = recovery != nullptr && !waited_already && recovery->to + kLongestStep > from;
  experiment.crowd().leave_all();
  experiment.use_reserve();
  // Behind the waiters who have just left, a newcomer could wait long on a service that is known to serve.
  if (just_served) {
    experiment.add_phase(Phase::Kind::kAftermath, recovery->from, 1, recovery->role);
  } else {
    const Duration normal = role == Role::kProbe ? record.probe_took : record.baseline->took;
    const Duration longest = record.plan.limit(normal) + (waited_already ? 0s : 2 * record.plan.recovery);
    const bool served = experiment.get_served(role, std::min(longest, experiment.time_left() - kLongestStep));
    if (served || waited_already || experiment.now() - from >= record.plan.recovery ||
        record.visits.back().failure) {
      experiment.add_phase(Phase::Kind::kAftermath, from, 1, role);
    }
    experiment.crowd().leave_all();
  }
  experiment.pause(std::min(kLongestStep, experiment.time_left() / 2));  // For the server to notice.
  try {
    experiment.look(Moment::kAfter, 0);
  } catch (const Experiment::OutOfTime&) {
    return;  // The test is complete without it.
  }
}

void run_guarded(Experiment& experiment, void (*procedure)(Experiment&)) {
  Record& record = experiment.record();
  try {
    procedure(experiment);
  } catch (const Experiment::OutOfTime&) {
    record.ending = Record::Ending::kDeadline;
    record.obstacle = "the deadline came before one user alone had been served";
  } catch (const Experiment::Interrupted&) {
    record.ending = Record::Ending::kInterrupted;
    record.obstacle = "interrupted before the evidence was complete";
  } catch (const NoJudgement& obstacle) {
    record.ending = Record::Ending::kObstacle;
    record.obstacle = printable(obstacle.what());
  }
}

}  // namespace

Record run_experiment(const Plan& plan, Client& client, Witness& witness) {
  Record record{.plan = plan, .started = client.now()};
  Experiment experiment(client, witness, record);
  run_guarded(experiment, run_mode);
  if (record.baseline &&
      (record.ending == Record::Ending::kFinished || record.ending == Record::Ending::kDeadline)) {
    run_guarded(experiment, look_at_aftermath);
  }
  experiment.crowd().leave_all();
  record.ended = client.now();
  return record;
}

Experiment::Experiment(Client& client, Witness& witness, Record& record)
    : client_(&client),
      witness_(&witness),
      record_(&record),
      crowd_(client, record),
      deadline_(record.started + record.plan.deadline),
      end_(deadline_ - reserve_of(record.plan)) {}

void Experiment::use_extension() {
  deadline_ = record_->started + plan().deadline + plan().extension;
  end_ = deadline_ - reserve_of(plan());
}

void Experiment::use_reserve() { end_ = deadline_; }

bool Experiment::wait(Duration longest, const std::function<bool()>& done, Duration every) {
  const Instant deadline = now() + longest;
  for (Instant next_question = now();;
       crowd_.step(std::min({deadline, end_, now() + (every > 0s ? every : kLongestStep)}))) {
    const Instant instant = now();
    if (instant >= std::min(next_question, deadline)) {
      if (done()) {
        return true;
      }
      next_question = instant + every;
    }
    if (interrupted()) {
      throw Interrupted();
    }
    if (instant >= deadline) {
      crowd_.step(instant);  // What came while this thread was held up is not late.
      return done();
    }
    if (instant >= end_) {
      throw OutOfTime();
    }
    witness_->tick(crowd_.size());
  }
}

void Experiment::pause(Duration duration) {
  wait(duration, [] { return false; });
}

void Experiment::look(Moment moment, int users) {
  witness_->begin_look(moment, users);
  wait(plan().deadline + plan().extension, [&] { return witness_->finish_look(); }, kLookPoll);
}

void Experiment::add_phase(Phase::Kind kind, Instant from, int users, Role role) {
  record_->phases.push_back({kind, role, users, from, now()});
}

bool Experiment::get_served(Role role, Duration longest) {
  const bool whole = role == Role::kProbe || baseline().whole_reply();
  const Milestone milestone = role == Role::kProbe ? kFirstDelivery : baseline().milestone;
  Habit habit = role == Role::kProbe ? Habit{} : crowd_.habit();
  habit.then = whole ? Habit::Then::kFinish : Habit::Then::kHangUp;
  habit.withheld = false;
  const Instant deadline = now() + longest;
  for (int refusals = 0; now() < deadline;) {
    const Visit& visit = crowd_.send(role, habit, refusals);
    if (!wait(deadline - now(), [&] { return visit.gone.has_value(); })) {
      return false;
    }
    if (!visit.failure && visit.reached(milestone)) {
      return true;
    }
    refusals = visit.refusals_in_a_row;
    pause(turned_away(*record_, visit) ? std::min(kPauseBeforeAskingAgain, deadline - now()) : 0s);
  }
  return false;
}

void Experiment::ask_control() {
  if (control_ != nullptr) {
    crowd_.leave(*control_);
  }
  control_ = &crowd_.send(Role::kControl, {.then = Habit::Then::kFinish});
  // It gets a start on whatever follows: more waiters, or a look that keeps this thread busy.
  wait(plan().late(0s) / 2, [&] { return control_->gone.has_value(); });
}

void Experiment::await_control() {
  // The path that stands in for a control route is only a hint, and is not worth the whole patience.
  const Duration allowed = plan().has_control ? plan().limit(record_->control_took) : plan().patience / 2;
  wait(control_->started + allowed - now(), [&] { return control_->gone.has_value(); });
  crowd_.leave(*control_);
}

}  // namespace eleventh::loadgen::cap
