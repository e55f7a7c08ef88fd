#include <fmt/format.h>

#include <algorithm>

#include "conformance/profiles/lifecycle/judge.h"

namespace eleventh::conformance::lifecycle {
namespace {

// The FIN rules whose circumstances this request met.
RuleIds circumstances(const RequestTrace& trace) {
  RuleIds rules;
  const auto add = [&](std::string_view rule, bool met) {
    if (met) {
      rules.push_back(rule);
    }
  };
  add("FIN-3", trace.seen.left);
  add("FIN-4", trace.finalizer_threw());
  add("FIN-5", std::ranges::any_of(trace.runs, &Run::cancelled));
  add("FIN-1", trace.thrower(Stage::kError) != nullptr);
  add("FIN-2", trace.sender(Stage::kError) != nullptr);
  return rules;
}

void accuse_skipped(const RequestTrace& trace, const Step& hook, std::string_view rule) {
  Blame blame{circumstances(trace), rule, "skipped"};
  trace.suspect_placement(&hook, blame);
  if (!trace.call.hit) {
    blame.level();
  }
  trace.accuse(blame, hook.label() + " did not run");
}

// No run of an earlier stage follows one of `stage`.
bool judge_place(const RequestTrace& trace, Stage stage, std::string_view rule) {
  const Run* first = nullptr;
  bool finalizer_threw = false;
  for (const auto& run : trace.runs) {
    const bool excused =
        run.stage() == Stage::kOnRequest ||  // HOOK-1 has judged it.
        (run.stage() == Stage::kError && (finalizer_threw || (trace.seen.left && !trace.seen.left_early)));
    if (first != nullptr && run.stage() < stage && !excused) {
      trace.accuse({{rule}, {}, "place"},
                   fmt::format("{} ran before {}", first->step->label(), run.step->label()));
      return false;
    }
    first = first == nullptr && run.stage() == stage ? &run : first;
    finalizer_threw = finalizer_threw || (run.stage() > Stage::kError && run.threw);
  }
  return true;
}

void judge_after_hooks(const RequestTrace& trace) {
  const auto hooks = trace.runs_of(Stage::kAfter);
  // Open: a miss need not run the outermost block's after hooks.
  if (!judge_place(trace, Stage::kAfter, "HOOK-4") || !judge_hook_order(trace, hooks, "HOOK-4") ||
      !trace.call.hit) {
    return;
  }
  for (const auto* hook : trace.plan.hooks(Stage::kAfter, trace.block_for(Stage::kAfter))) {
    if (!trace.ran(hook)) {
      accuse_skipped(trace, *hook, "HOOK-4");
      return;
    }
  }
}

void judge_on_complete(const RequestTrace& trace) {
  for (const auto* hook : trace.plan.hooks(Stage::kOnComplete, trace.plan.root())) {
    trace.exercised("HOOK-5");
    const auto times = trace.runs_of(Stage::kOnComplete).size();
    if (times == 0) {
      accuse_skipped(trace, *hook, "HOOK-5");
    } else if (times > 1) {
      trace.accuse({{"HOOK-5"}}, fmt::format("onComplete ran {} times", times));
    } else {
      judge_place(trace, Stage::kOnComplete, "HOOK-5");
    }
  }
}

Blame blame_skipped_task(const RequestTrace& trace, const Runs& tasks) {
  Blame blame{{}, "CLOSE-1", "skipped"};
  if (std::ranges::any_of(tasks, &Run::threw)) {
    blame.suspects.emplace_back("CLOSE-2");
  }
  if (!circumstances(trace).empty() || !trace.call.hit || trace.call.options()) {
    blame.suspects.emplace_back("CLOSE-3");
  }
  if (trace.finalizer_threw()) {
    blame.suspects.emplace_back("FIN-4");
  }
  return blame;
}

void judge_close_tasks(const RequestTrace& trace) {
  Steps due;
  bool registered_last = false;
  bool closing = false;
  for (const auto& run : trace.runs) {
    closing = closing || run.stage() == Stage::kClose;
    if (closing && run.stage() == Stage::kError && !run.close_tasks.empty()) {
      return;  // Open: an error hook has heard of a close task's exception, and added to the list as it ran.
    }
    due.insert(due.begin(), run.close_tasks.rbegin(), run.close_tasks.rend());
    registered_last = registered_last || (run.stage() >= Stage::kAfter && !run.close_tasks.empty());
    if (run.repeat && !run.close_tasks.empty()) {
      return;  // The same task is then due twice, and the repeat has been blamed.
    }
  }
  const auto tasks = trace.runs_of(Stage::kClose);
  trace.exercised("CLOSE-1", due.size() > 1);
  trace.exercised("CLOSE-3", !due.empty() && !trace.runs_of(Stage::kOnComplete).empty());
  if (!judge_place(trace, Stage::kClose, "CLOSE-3")) {
    return;
  }
  auto rest = due.begin();
  for (const auto* task : tasks) {
    rest = std::find(rest, due.end(), task->step);
    if (rest == due.end()) {
      trace.accuse({{"CLOSE-1"}, {}, "order"},
                   task->step->label() + (task->repeat ? " ran twice" : " ran out of turn"));
      break;
    }
    ++rest;
    trace.exercised("CLOSE-2", task->threw && rest != due.end());
  }
  const auto skipped = std::ranges::find_if(due, [&](const Step* task) { return !trace.ran(task); });
  if (skipped != due.end()) {
    auto blame = blame_skipped_task(trace, tasks);
    if (registered_last && !std::ranges::contains(blame.suspects, "CLOSE-3")) {
      blame.suspects.emplace_back("CLOSE-3");  // The tasks may have been run too early to see it.
    }
    trace.accuse(blame, (*skipped)->label() + " did not run");
  }
}

}  // namespace

void judge_finalizers(const RequestTrace& trace) {
  const auto* block = trace.block_for(Stage::kAfter);
  const auto due =
      trace.plan.hooks(Stage::kAfter, block).size() + trace.plan.hooks(Stage::kOnComplete, block).size();
  for (const auto rule : circumstances(trace)) {
    trace.exercised(rule, trace.call.hit && due > 1);
  }
  judge_after_hooks(trace);
  judge_on_complete(trace);
  judge_close_tasks(trace);
}

}  // namespace eleventh::conformance::lifecycle
