#include <fmt/format.h>

#include <algorithm>

#include "conformance/profiles/lifecycle/judge.h"
#include "conformance/profiles/lifecycle/queue.h"

namespace eleventh::conformance::lifecycle {
namespace {

bool judge_options(const RequestTrace& trace, const Queue& queue, const Runs& queued) {
  trace.exercised("EXEC-7", queue.front() != nullptr && trace.ran(trace.call.target));
  if (!queued.empty()) {
    trace.accuse({{"EXEC-5"}, {}, "queue ran"}, queued.front()->step->label() + " ran for OPTIONS");
  }
  return queued.empty();
}

// `rest` is what the queue ran after `canceller`.
bool judge_cancel(const RequestTrace& trace, const Run& canceller, const Runs& rest) {
  const auto name = canceller.step->label();
  trace.exercised("EXEC-3");
  if (canceller.cut_at_cancel) {
    trace.accuse({{"EXEC-3"}}, name + " was interrupted by its own cancel");
    return false;
  }
  const auto* on_cancel = trace.plan.step_at(*canceller.step->spec, "on_cancel");
  // Open: onCancel need not follow a send or a throw.
  const bool due = on_cancel != nullptr && !canceller.stops() && !trace.seen.left_early;
  trace.exercised("EXEC-4", due);
  for (const auto* run : rest) {
    if (run->step != on_cancel || run->repeat) {
      trace.accuse({{"EXEC-4"}}, fmt::format("{} ran{} after {} had cancelled", run->step->label(),
                                             run->repeat ? " again" : "", name));
      return false;
    }
  }
  if (due && rest.empty()) {
    trace.accuse({{"EXEC-4"}}, fmt::format("{} cancelled, but its onCancel did not run", name));
    return false;
  }
  return true;
}

Blame blame_order(const Queue& queue, const Step* ran) {
  const bool about_tail = queue.at_tail(ran) || queue.at_tail(queue.front());
  return {about_tail ? RuleIds{"EXEC-2"} : RuleIds{}, "EXEC-1", "order"};
}

void accuse_out_of_turn(const RequestTrace& trace, const Queue& queue, const Run& run) {
  const auto name = run.step->label();
  if (run.stage() == Stage::kOnCancel) {
    trace.accuse({{"EXEC-4"}}, name + " ran without a cancel");
  } else if (run.repeat) {
    trace.accuse({{"EXEC-1"}}, name + " ran twice");
  } else if (queue.front() != nullptr) {
    trace.accuse(blame_order(queue, run.step),
                 fmt::format("{} ran when {} was next", name, queue.front()->label()));
  } else {
    trace.accuse({{"EXEC-1"}}, name + " ran, but was not in the queue");
  }
}

}  // namespace

bool judge_queue(const RequestTrace& trace, bool stopped) {
  Queue queue(trace.plan.executors_of(*trace.call.target));
  for (const auto* run : trace.runs_of(Stage::kOnRequest, Stage::kWork)) {
    queue.add(run->executors);
  }
  const auto queued = trace.runs_of(Stage::kExecutor, Stage::kOnCancel);
  if (trace.call.options()) {
    return judge_options(trace, queue, queued);
  }
  trace.exercised("EXEC-1", queued.size() > 1);
  for (auto at = queued.begin(); at != queued.end(); ++at) {
    const auto& run = **at;
    if (!queue.may_run(run.step)) {
      accuse_out_of_turn(trace, queue, run);
      return false;
    }
    trace.exercised("EXEC-2", queue.at_tail(run.step));
    queue.take(run.step);
    queue.add(run.executors);
    if (run.cancelled) {
      return judge_cancel(trace, run, Runs(std::next(at), queued.end()));
    }
  }
  if (!stopped && queue.front() != nullptr) {
    trace.accuse(blame_order(queue, queue.front()), queue.front()->label() + " did not run");
    return false;
  }
  return true;
}

}  // namespace eleventh::conformance::lifecycle
