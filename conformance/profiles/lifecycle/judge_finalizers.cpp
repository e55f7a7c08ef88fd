#include <fmt/format.h>

#include <algorithm>

#include "conformance/profiles/lifecycle/judge.h"

namespace eleventh::conformance::lifecycle {
namespace {

// The FIN rules whose circumstances this request met.
RuleIds circumstances(const Story& story) {
  RuleIds rules;
  const auto add = [&](std::string_view rule, bool met) {
    if (met) {
      rules.push_back(rule);
    }
  };
  add("FIN-3", story.seen.left);
  add("FIN-4", story.finalizer_threw());
  add("FIN-5", std::ranges::any_of(story.runs, &Run::cancelled));
  add("FIN-1", story.thrower(Stage::kError) != nullptr);
  add("FIN-2", story.sender(Stage::kError) != nullptr);
  return rules;
}

void accuse_skipped(const Story& story, const Step& hook, std::string_view rule) {
  Blame blame{circumstances(story), rule, "skipped"};
  story.suspect_placement(&hook, blame);
  if (!story.call.hit) {
    blame.level();
  }
  story.accuse(blame, hook.label() + " did not run");
}

// No run of an earlier stage follows one of `stage`.
bool judge_place(const Story& story, Stage stage, std::string_view rule) {
  const Run* first = nullptr;
  bool finalizer_threw = false;
  for (const auto& run : story.runs) {
    const bool excused =
        run.stage() == Stage::kOnRequest ||  // HOOK-1 has judged it.
        (run.stage() == Stage::kError && (finalizer_threw || (story.seen.left && !story.seen.left_early)));
    if (first != nullptr && run.stage() < stage && !excused) {
      story.accuse({{rule}, {}, "place"},
                   fmt::format("{} ran before {}", first->step->label(), run.step->label()));
      return false;
    }
    first = first == nullptr && run.stage() == stage ? &run : first;
    finalizer_threw = finalizer_threw || (run.stage() > Stage::kError && run.threw);
  }
  return true;
}

void judge_after_hooks(const Story& story) {
  const auto hooks = story.runs_of(Stage::kAfter);
  // Open: a miss need not run the outermost block's after hooks.
  if (!judge_place(story, Stage::kAfter, "HOOK-4") || !judge_hook_order(story, hooks, "HOOK-4") ||
      !story.call.hit) {
    return;
  }
  for (const auto* hook : story.plan.hooks(Stage::kAfter, story.block_for(Stage::kAfter))) {
    if (!story.ran(hook)) {
      accuse_skipped(story, *hook, "HOOK-4");
      return;
    }
  }
}

void judge_on_complete(const Story& story) {
  for (const auto* hook : story.plan.hooks(Stage::kOnComplete, story.plan.root())) {
    story.exercised("HOOK-5");
    const auto times = story.runs_of(Stage::kOnComplete).size();
    if (times == 0) {
      accuse_skipped(story, *hook, "HOOK-5");
    } else if (times > 1) {
      story.accuse({{"HOOK-5"}}, fmt::format("onComplete ran {} times", times));
    } else {
      judge_place(story, Stage::kOnComplete, "HOOK-5");
    }
  }
}

Blame blame_skipped_task(const Story& story, const Runs& tasks) {
  Blame blame{{}, "CLOSE-1", "skipped"};
  if (std::ranges::any_of(tasks, &Run::threw)) {
    blame.suspects.emplace_back("CLOSE-2");
  }
  if (!circumstances(story).empty() || !story.call.hit || story.call.options()) {
    blame.suspects.emplace_back("CLOSE-3");
  }
  if (story.finalizer_threw()) {
    blame.suspects.emplace_back("FIN-4");
  }
  return blame;
}

void judge_close_tasks(const Story& story) {
  Steps due;
  bool registered_last = false;
  bool closing = false;
  for (const auto& run : story.runs) {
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
  const auto tasks = story.runs_of(Stage::kClose);
  story.exercised("CLOSE-1", due.size() > 1);
  story.exercised("CLOSE-3", !due.empty() && !story.runs_of(Stage::kOnComplete).empty());
  if (!judge_place(story, Stage::kClose, "CLOSE-3")) {
    return;
  }
  auto rest = due.begin();
  for (const auto* task : tasks) {
    rest = std::find(rest, due.end(), task->step);
    if (rest == due.end()) {
      story.accuse({{"CLOSE-1"}, {}, "order"},
                   task->step->label() + (task->repeat ? " ran twice" : " ran out of turn"));
      break;
    }
    ++rest;
    story.exercised("CLOSE-2", task->threw && rest != due.end());
  }
  const auto skipped = std::ranges::find_if(due, [&](const Step* task) { return !story.ran(task); });
  if (skipped != due.end()) {
    auto blame = blame_skipped_task(story, tasks);
    if (registered_last && std::ranges::count(blame.suspects, "CLOSE-3") == 0) {
      blame.suspects.emplace_back("CLOSE-3");  // The tasks may have been run too early to see it.
    }
    story.accuse(blame, (*skipped)->label() + " did not run");
  }
}

}  // namespace

void judge_finalizers(const Story& story) {
  const auto* block = story.block_for(Stage::kAfter);
  const auto due =
      story.plan.hooks(Stage::kAfter, block).size() + story.plan.hooks(Stage::kOnComplete, block).size();
  for (const auto rule : circumstances(story)) {
    story.exercised(rule, story.call.hit && due > 1);
  }
  judge_after_hooks(story);
  judge_on_complete(story);
  judge_close_tasks(story);
}

}  // namespace eleventh::conformance::lifecycle
