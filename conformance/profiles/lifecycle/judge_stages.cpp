#include <fmt/format.h>

#include <algorithm>

#include "conformance/profiles/lifecycle/judge.h"

namespace eleventh::conformance::lifecycle {
namespace {

bool judge_on_request(const RequestTrace& trace) {
  const auto due = trace.plan.hooks(Stage::kOnRequest, trace.plan.root());
  if (due.empty()) {
    return true;
  }
  trace.exercised("HOOK-1");
  const auto runs = trace.runs_of(Stage::kOnRequest);
  if (runs.size() != 1) {
    trace.accuse({{"HOOK-1"}}, fmt::format("onRequest ran {} times", runs.size()));
    return false;
  }
  if (runs.front() != &trace.runs.front()) {
    trace.accuse({{"HOOK-1"}}, trace.runs.front().step->label() + " ran before onRequest");
    return false;
  }
  return true;
}

// Nothing follows the run that sent or threw.
bool judge_stop(const RequestTrace& trace, const Runs& stages) {
  const auto stop = std::ranges::find_if(stages, &Run::stops);
  if (stop == stages.end()) {
    return true;
  }
  const auto& stopper = **stop;
  const bool more_was_due = trace.call.hit && (stopper.stage() < Stage::kWork || !stopper.executors.empty() ||
                                               !trace.plan.executors_of(*stopper.step).empty());
  trace.exercised("SENT-1", stopper.send != nullptr && more_was_due);
  trace.exercised("SENT-3", stopper.send != nullptr && is_large(*stopper.send));
  // Open: an executor that also cancelled may have its onCancel run.
  const auto late = std::find_if(std::next(stop), stages.end(), [&](const Run* run) {
    return !run->repeat && run->stage() != Stage::kOnCancel;
  });
  if (late == stages.end()) {
    return true;
  }
  Blame blame{{}, "ERR-1", "went on"};
  if (stopper.send != nullptr) {
    blame = trace.ignored_send("SENT-1");
    if (stopper.threw) {
      blame.suspects.emplace_back("ERR-1");
      blame.level();
    }
  }
  trace.accuse(blame, fmt::format("{} ran after {} had {}", (*late)->step->label(), stopper.step->label(),
                                  stopper.threw ? "thrown" : "sent"));
  return false;
}

bool judge_sequence(const RequestTrace& trace, const Runs& stages) {
  const auto swapped = std::ranges::adjacent_find(stages, [](const Run* first, const Run* second) {
    return first->stage() > second->stage() && second->stage() <= Stage::kWork;
  });
  if (swapped != stages.end()) {
    trace.accuse({{"HOOK-3"}, {}, "order"}, fmt::format("{} ran before {}", (*swapped)->step->label(),
                                                        (*std::next(swapped))->step->label()));
    return false;
  }
  if (trace.runs_of(Stage::kWork).size() > 1) {
    trace.accuse({{"HOOK-3"}}, trace.call.target->label() + " ran twice");
    return false;
  }
  return judge_hook_order(trace, trace.runs_of(Stage::kBefore), "HOOK-2");
}

// Blames a step that was due before `last`, the one that ended the stages if any did.
Blame blame_skipped(const RequestTrace& trace, const Step& skipped, const Step* last) {
  if (skipped.stage == Stage::kWork) {
    return {trace.call.options() ? RuleIds{"EXEC-7"} : RuleIds{}, "HOOK-3", "order"};
  }
  Blame blame{{}, "HOOK-2", "order"};
  if (last != nullptr && last->stage == Stage::kBefore && last->block == skipped.block) {
    blame.suspects.emplace_back("HOOK-6");
  }
  trace.suspect_placement(&skipped, blame);
  if (trace.ran(trace.call.target) && (last == nullptr || last->stage >= Stage::kWork))
    blame.variant = "skipped";
  if (last != nullptr && last->stage >= Stage::kWork) {
    // It may have been skipped, or put after the work.
    blame.level();
    blame.suspects.emplace_back("HOOK-3");
  }
  return blame;
}

bool judge_none_skipped(const RequestTrace& trace, const Step* last) {
  if (last != nullptr && last->stage == Stage::kOnRequest) {
    return true;
  }
  auto due = trace.plan.hooks(Stage::kBefore, trace.call.target->block);
  due.push_back(trace.call.target);
  for (const auto* step : due) {
    if (!trace.ran(step)) {
      trace.accuse(blame_skipped(trace, *step, last), step->label() + " did not run");
      return false;
    }
    if (step == last) {
      break;
    }
  }
  trace.exercised("HOOK-3", due.size() > 1 && trace.ran(trace.call.target));
  return true;
}

}  // namespace

bool judge_stages(const RequestTrace& trace) {
  const auto stages = trace.runs_of(Stage::kOnRequest, Stage::kOnCancel);
  if (!judge_on_request(trace) || !judge_stop(trace, stages)) {
    return false;
  }
  if (!trace.call.hit) {
    const auto queued = trace.runs_of(Stage::kExecutor);
    if (!queued.empty()) {
      trace.accuse({{"HOOK-8"}}, queued.front()->step->label() + " ran, although no route matches");
    }
    return queued.empty();
  }
  // Open: once the client has left, the runtime may give up between any two stages.
  const bool stopped = std::ranges::any_of(stages, &Run::stops) || trace.seen.left_early;
  const auto* last = stopped && !stages.empty() ? stages.back()->step : nullptr;
  return judge_sequence(trace, stages) && judge_none_skipped(trace, last) && judge_queue(trace, stopped);
}

}  // namespace eleventh::conformance::lifecycle
