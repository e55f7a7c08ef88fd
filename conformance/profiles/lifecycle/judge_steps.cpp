#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "conformance/profiles/lifecycle/judge.h"

namespace eleventh::conformance::lifecycle {
namespace {

// The rule that gives a stage its place in the order.
std::string_view rule_of(Stage stage) {
  constexpr std::array kRules{"HOOK-1", "HOOK-2", "HOOK-3", "EXEC-1", "EXEC-4",
                              "ERR-1",  "HOOK-4", "HOOK-5", "CLOSE-1"};
  return kRules.at(static_cast<std::size_t>(stage));
}

bool is_block_hook(Stage stage) {
  return stage == Stage::kBefore || stage == Stage::kError || stage == Stage::kAfter;
}

bool judge_membership(const RequestTrace& trace, const Step& step) {
  const auto& call = trace.call;
  const bool covers = step.block->encloses(call.target->block);
  if (call.hit && is_block_hook(step.stage) && !covers) {
    trace.accuse({{"HOOK-7"}}, step.label() + " ran, but its block does not hold the route");
    return false;
  }
  if (call.hit && step.stage == Stage::kWork && &step != call.target) {
    trace.accuse({{"HOOK-3"}}, step.label() + " ran, which is another route");
    return false;
  }
  const bool shares_path = std::ssize(call.allowed) > std::ssize(list_at(*call.target->spec, "methods"));
  if (call.automatic() && shares_path && is_block_hook(step.stage)) return true;
  const bool outermost = step.block == trace.plan.root() && step.stage != Stage::kBefore;
  const bool stray_hook = is_block_hook(step.stage) && !outermost && !(call.automatic() && covers);
  if (!call.hit && (stray_hook || step.stage == Stage::kWork)) {
    // A hook of a block beside the route's can run only if hooks are matched by path.
    trace.accuse({covers || !stray_hook ? RuleIds{"HOOK-8"} : RuleIds{"HOOK-8", "HOOK-7"}},
                 step.label() + " ran, although no route matches");
    return false;
  }
  return true;
}

void accuse_hang(const RequestTrace& trace, const Step& step) {
  const auto rule = step.has_action("cancel") ? "EXEC-3"
                    : step.has_action("send") ? "SENT-2"
                                              : rule_of(step.stage);
  trace.accuse({{rule}, {}, "hang"}, step.label() + " began and never returned");
}

void accuse_overlap(const RequestTrace& trace, const Run& outer, const Run& inner) {
  const bool added = std::ranges::contains(outer.executors, inner.step);
  auto rule = rule_of(inner.stage());
  if (added) {
    rule = outer.stage() == Stage::kExecutor ? "EXEC-2" : "HOOK-3";
  } else if (inner.stage() == Stage::kClose && outer.stage() != Stage::kClose) {
    rule = "CLOSE-3";
  }
  trace.accuse({{rule}, {}, "overlap"},
               fmt::format("{} began before {} had returned", inner.step->label(), outer.step->label()));
}

// An enclosing block none of whose hooks ran, although the route did.
void judge_nesting(const RequestTrace& trace) {
  if (!trace.ran(trace.call.target) || trace.call.options()) return;
  for (const auto* block = trace.call.target->block->parent; block != nullptr; block = block->parent) {
    std::set<Stage> skipped;
    bool any_ran = false;
    for (const auto& step : trace.plan.steps()) {
      if (step.block != block || !is_block_hook(step.stage)) continue;
      any_ran = any_ran || trace.ran(&step);
      if (step.order < trace.call.target->order) skipped.insert(step.stage);
    }
    if (!any_ran && skipped.contains(Stage::kBefore) && skipped.contains(Stage::kAfter)) {
      trace.accuse({{"HOOK-7", "HOOK-6"}, {}, "order"}, "no hook ran of a block that encloses the route's");
      return;
    }
  }
}

}  // namespace

bool judge_steps(const RequestTrace& trace) {
  const Run* previous = nullptr;
  for (const auto& run : trace.runs) {
    if (!judge_membership(trace, *run.step)) {
      return false;
    }
    if (run.leave == nullptr) {
      accuse_hang(trace, *run.step);
      return false;
    }
    if (previous != nullptr && previous->leave->index > run.enter->index) {
      accuse_overlap(trace, *previous, run);
      return false;
    }
    previous = &run;
  }
  judge_nesting(trace);
  trace.exercised("HOOK-7", trace.call.hit && std::ranges::any_of(trace.plan.steps(), [&](const Step& step) {
                              return is_block_hook(step.stage) &&
                                     !step.block->encloses(trace.call.target->block);
                            }));
  return true;
}

bool judge_hook_order(const RequestTrace& trace, const Runs& hooks, std::string_view rule) {
  for (std::size_t nth = 1; nth < hooks.size(); ++nth) {
    const auto& first = *hooks[nth - 1]->step;
    const auto& second = *hooks[nth]->step;
    const bool same_block = first.block == second.block;
    const bool inward = first.block->depth < second.block->depth;
    trace.exercised(same_block ? "HOOK-6" : rule);
    if (hooks[nth]->repeat) {
      trace.accuse({{rule}, {}, "order"}, second.label() + " ran twice");
      return false;
    }
    if (!same_block && inward != (first.stage == Stage::kBefore)) {
      trace.accuse({{rule}, {}, "order"}, fmt::format("{} ran before {} of an {} block", first.label(),
                                                      second.label(), inward ? "inner" : "outer"));
      return false;
    }
  }
  // Only now the order within blocks: it is a should, and the order of the blocks a must.
  const auto swapped = std::ranges::adjacent_find(hooks, [](const Run* first, const Run* second) {
    return first->step->block == second->step->block && first->step->order > second->step->order;
  });
  if (swapped != hooks.end()) {
    trace.accuse({{"HOOK-6"}, {}, "order"},
                 fmt::format("{} ran before {}, which was registered earlier in the same block",
                             (*swapped)->step->label(), (*std::next(swapped))->step->label()));
  }
  return swapped == hooks.end();
}

}  // namespace eleventh::conformance::lifecycle
