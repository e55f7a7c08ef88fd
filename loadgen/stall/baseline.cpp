#include "loadgen/stall/baseline.h"

#include <fmt/format.h>

#include <algorithm>

#include "loadgen/base/errors.h"

namespace eleventh::loadgen {

Baseline take_baseline(Experiment& experiment) {
  const StallOptions& options = experiment.options();
  Crowd& users = experiment.users();
  const bool has_probe = experiment.probe() != nullptr;
  const Mode mode = options.mode;
  // An abort reads slowly too, or a download could be in the socket's buffers before it is cancelled.
  Habits habits{.once_served = Habits::Then::kStayConnected,
                .slow_reader = mode == Mode::kSlowRead || mode == Mode::kAbort,
                .accepted_status = mode == Mode::kRepeat ? Habits::kAnyStatus : 0};
  users.set_habits(habits);
  const Visit& trial = users.add();
  const Trace& trace = trial.trace();
  const auto over = [&] { return trace.completed || !trial.present(); };

  // With a probe to rely on, there is no need to sit out a long poll or a quiet stream.
  const Duration brief = std::min(options.timeout, options.patience);
  const bool hurried = has_probe && mode != Mode::kRepeat && mode != Mode::kBurst;
  const Duration hurry = std::min<Duration>(brief, 1s);
  experiment.wait(hurried ? hurry : options.timeout, [&] { return over() || trace.headers; });
  if (trace.headers) {
    const Duration unhurried = std::clamp<Duration>(3s, brief, options.timeout);
    experiment.wait(hurried ? hurry : unhurried, [&] { return over() || trace.first_data; });
  }
  // Does it end by itself? An abort must come before it can.
  if (trace.headers && mode != Mode::kAbort) {
    const Duration glance = mode == Mode::kHold && !trace.messages ? 1s : 100ms;
    const Duration to_the_end = trace.messages ? brief : options.timeout;
    experiment.wait(is_holding(mode) ? glance : to_the_end, over);
  }

  // A probe that works shows that a 401 or a 404 is meant, and is no slip in the URL.
  habits.accepted_status = mode == Mode::kRepeat && has_probe ? trace.status : 0;
  users.set_habits(habits);
  trial.check_as_trial(mode == Mode::kRepeat);
  if (!trace.connected) {
    throw NoJudgement(fmt::format("cannot connect to {}: no answer", experiment.result().url));
  }
  const Baseline baseline = adopt_baseline(experiment, trace.furthest());
  if (trace.furthest() == Milestone::kNone && !has_probe) {
    throw NoJudgement(
        fmt::format("one user alone got no response in {}, so waiting proves nothing. For a long poll give "
                    "--probe, for a slow service raise --timeout, and if it is stuck already, restart it",
                    to_text(options.timeout)));
  }
  return baseline;
}

Baseline adopt_baseline(Experiment& experiment, Milestone milestone) {
  const Trace& trace = experiment.users().visits().front().trace();
  const Baseline baseline{.milestone = milestone,
                          .took = trace.time_to(milestone).value_or(0s),
                          .status = trace.status,
                          .lifetime = trace.time_to(Milestone::kCompletion)};
  experiment.result().baseline = baseline;
  experiment.accept_as_normal(baseline.took);
  return baseline;
}

}  // namespace eleventh::loadgen
