#include <fmt/format.h>

#include <algorithm>

#include "conformance/profiles/lifecycle/judge.h"
#include "conformance/profiles/lifecycle/queue.h"

namespace eleventh::conformance::lifecycle {
namespace {

bool judge_options(const Story& story, const Queue& queue, const Runs& queued) {
  story.exercised("EXEC-7", queue.front() != nullptr && story.ran(story.call.target));
  if (!queued.empty()) {
    story.accuse({{"EXEC-5"}, {}, "queue ran"}, queued.front()->step->label() + " ran for OPTIONS");
  }
  return queued.empty();
}

// `rest` is what the queue ran after `canceller`.
bool judge_cancel(const Story& story, const Run& canceller, const Runs& rest) {
  const auto name = canceller.step->label();
  story.exercised("EXEC-3");
  if (canceller.cut_at_cancel) {
    story.accuse({{"EXEC-3"}}, name + " was interrupted by its own cancel");
    return false;
  }
  const auto* on_cancel = story.plan.step_at(*canceller.step->spec, "on_cancel");
  // Open: onCancel need not follow a send or a throw.
  const bool due = on_cancel != nullptr && !canceller.stops() && !story.seen.left_early;
  story.exercised("EXEC-4", due);
  for (const auto* run : rest) {
    if (run->step != on_cancel || run->repeat) {
      story.accuse({{"EXEC-4"}}, fmt::format("{} ran{} after {} had cancelled", run->step->label(),
                                             run->repeat ? " again" : "", name));
      return false;
    }
  }
  if (due && rest.empty()) {
    story.accuse({{"EXEC-4"}}, fmt::format("{} cancelled, but its onCancel did not run", name));
    return false;
  }
  return true;
}

Blame blame_order(const Queue& queue, const Step* ran) {
  const bool about_tail = queue.at_tail(ran) || queue.at_tail(queue.front());
  return {about_tail ? RuleIds{"EXEC-2"} : RuleIds{}, "EXEC-1", "order"};
}

void accuse_out_of_turn(const Story& story, const Queue& queue, const Run& run) {
  const auto name = run.step->label();
  if (run.stage() == Stage::kOnCancel) {
    story.accuse({{"EXEC-4"}}, name + " ran without a cancel");
  } else if (run.repeat) {
    story.accuse({{"EXEC-1"}}, name + " ran twice");
  } else if (queue.front() != nullptr) {
    story.accuse(blame_order(queue, run.step),
                 fmt::format("{} ran when {} was next", name, queue.front()->label()));
  } else {
    story.accuse({{"EXEC-1"}}, name + " ran, but was not in the queue");
  }
}

}  // namespace

bool judge_queue(const Story& story, bool stopped) {
  Queue queue(story.plan.executors_of(*story.call.target));
  for (const auto* run : story.runs_of(Stage::kOnRequest, Stage::kWork)) {
    queue.add(run->executors);
  }
  const auto queued = story.runs_of(Stage::kExecutor, Stage::kOnCancel);
  if (story.call.options()) {
    return judge_options(story, queue, queued);
  }
  story.exercised("EXEC-1", queued.size() > 1);
  for (auto at = queued.begin(); at != queued.end(); ++at) {
    const auto& run = **at;
    if (!queue.may_run(run.step)) {
      accuse_out_of_turn(story, queue, run);
      return false;
    }
    story.exercised("EXEC-2", queue.at_tail(run.step));
    queue.take(run.step);
    queue.add(run.executors);
    if (run.cancelled) {
      return judge_cancel(story, run, Runs(std::next(at), queued.end()));
    }
  }
  if (!stopped && queue.front() != nullptr) {
    story.accuse(blame_order(queue, queue.front()), queue.front()->label() + " did not run");
    return false;
  }
  return true;
}

}  // namespace eleventh::conformance::lifecycle
