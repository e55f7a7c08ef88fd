#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "conformance/profiles/lifecycle/judge.h"

namespace eleventh::conformance::lifecycle {
namespace {

// Open: a finalizer's exception, or a write to a client that has left, may start the error hooks (again).
// Those runs are left out.
Runs error_hooks_of(const RequestTrace& trace) {
  Runs hooks;
  for (const auto& run : trace.runs) {
    const bool none_owed = !hooks.empty() || (trace.call.hit && trace.thrower(Stage::kOnCancel) == nullptr) ||
                           trace.sender(Stage::kOnCancel) != nullptr || trace.seen.left_early;
    if ((run.stage() > Stage::kError && run.threw && none_owed) || (run.repeat && trace.seen.left)) {
      break;
    }
    if (run.stage() == Stage::kError) {
      hooks.push_back(&run);
    }
  }
  return hooks;
}

// `skipped` was next after `previous`, but `instead` ran. Either of those may be null.
Blame blame_skipped(const RequestTrace& trace, const Step& skipped, const Run* previous, const Run* instead) {
  const bool missed = trace.thrower(Stage::kOnCancel) == nullptr && !trace.call.hit;
  Blame blame{{}, missed ? "HOOK-8" : "ERR-1", "order"};
  if (previous != nullptr && previous->threw) {
    blame.suspects.emplace_back("ERR-4");
  }
  const auto beside = [&](const Run* run) { return run != nullptr && run->step->block == skipped.block; };
  if (instead != nullptr && (beside(previous) || beside(instead))) {
    blame.suspects.emplace_back("HOOK-6");
  }
  if (previous != nullptr && instead == nullptr) {
    blame.otherwise = {};  // The must asks only for the innermost.
  }
  trace.suspect_placement(&skipped, blame);
  return blame;
}

// `hooks` is a leading part of `due`, and a long enough one if they are `obliged` to run.
bool judge_chain(const RequestTrace& trace, const Runs& hooks, const Steps& due, bool obliged) {
  const Run* previous = nullptr;
  for (std::size_t nth = 0; nth < due.size(); ++nth) {
    const auto* run = nth < hooks.size() ? hooks[nth] : nullptr;
    if (obliged && previous != nullptr && previous->send != nullptr) {
      trace.exercised("ERR-3");
      trace.exercised("SENT-3", is_large(*previous->send));
      if (run != nullptr) {
        trace.accuse(trace.ignored_send("ERR-3"),
                     fmt::format("{} ran after {} had sent", run->step->label(), previous->step->label()));
      }
      return run == nullptr;
    }
    const bool must_run = obliged && !trace.seen.left_early && (nth == 0 || previous->threw);
    trace.exercised("ERR-4", must_run && nth > 0);
    if (run == nullptr && !must_run) {
      return true;
    }
    if (run == nullptr || run->step != due[nth]) {
      trace.accuse(blame_skipped(trace, *due[nth], previous, run),
                   due[nth]->label() + (run == nullptr ? " did not run" : " was passed over"));
      return false;
    }
    previous = run;
  }
  return true;
}

}  // namespace

bool judge_error_hooks(const RequestTrace& trace) {
  const auto hooks = error_hooks_of(trace);
  const auto due = trace.plan.hooks(Stage::kError, trace.block_for(Stage::kError));
  const auto* thrower = trace.thrower(Stage::kOnCancel);
  if (trace.call.automatic()) {
    return true;
  }
  if (thrower == nullptr && trace.call.hit && !trace.seen.left) {
    trace.exercised("ERR-2", !due.empty());
    if (!hooks.empty()) {
      trace.accuse({{"ERR-2"}}, hooks.front()->step->label() + " ran without an exception");
    }
    return hooks.empty();
  }
  if (thrower != nullptr && !hooks.empty() && hooks.front() < thrower) {
    trace.accuse({{"ERR-2"}}, hooks.front()->step->label() + " ran before the exception");
    return false;
  }
  // Open: after a send, any leading part of the hooks may run.
  const bool obliged = trace.sender(hooks.empty() ? Stage::kAfter : Stage::kOnCancel) == nullptr &&
                       (thrower != nullptr || !trace.call.hit);
  trace.exercised("ERR-1", obliged && thrower != nullptr && !due.empty());
  const auto repeat = std::ranges::find_if(hooks, &Run::repeat);
  if (repeat != hooks.end()) {
    trace.accuse({{"ERR-1"}, {}, "twice"}, (*repeat)->step->label() + " ran twice");
  }
  auto first_runs = hooks;
  std::erase_if(first_runs, std::mem_fn(&Run::repeat));
  return judge_hook_order(trace, first_runs, "ERR-1") && judge_chain(trace, first_runs, due, obliged) &&
         repeat == hooks.end();
}

}  // namespace eleventh::conformance::lifecycle
