#include "conformance/profiles/lifecycle/lifecycle.h"
#include "conformance/profiles/properties.h"

namespace eleventh::conformance {

Profile executors_profile() {
  using enum Level;
  Profile executors{
      .name = "executors",
      .summary =
          "A route may queue executors, which run after its inline work. They are part of the model proper, "
          "but apart from `core` so that frameworks with no such queue can be judged too. Only an executor "
          "can cancel, and only itself. One added after the queue has ended never runs.",
      .rules = {{"EXEC-1", kMust, "Executors run in queue order, once each.",
                 "Validation has to come before the write that it guards."},
                {"EXEC-2", kMust, "An executor added while the queue runs joins its tail and runs.",
                 "One step can schedule a follow-up without overtaking the checks that are still due."},
                {"EXEC-3", kMust, "`cancel()` interrupts nothing: `execute` runs to its end.",
                 "The code after the call may still have to record why it cancelled."},
                {"EXEC-4", kMust,
                 "When a cancelled executor returns, the rest of the queue is dropped, later additions too. "
                 "That executor's onCancel runs once, then the send.",
                 "A failed validation stops the write, and gets to explain itself in the response."},
                {"EXEC-5", kMust,
                 "For `OPTIONS`, no executor and no onCancel runs, while the hooks do. Tested on routes that "
                 "accept `OPTIONS` and whose executors run for another method.",
                 "A browser's preflight must change nothing, yet needs the headers that hooks add."},
                {"EXEC-6", kShould, "A route's executors are made anew for each request.",
                 "An executor's fields then belong to one request.", true},
                {"EXEC-7", kShould, "For `OPTIONS`, only the queue is skipped: the route's inline work runs.",
                 "A route can answer its own preflight."},
                {"FIN-5", kMust, "After a cancel, every after hook and onComplete run.",
                 "A cancel is an ordinary way for a request to end."}},
      .open = {"An executor cancels and also sends or throws: its onCancel may run.",
               "An executor added before the queue starts (by a before hook, say) may run ahead of the "
               "route's own or behind them."}};
  // These core rules speak of executors too.
  RuleIds judged{"HOOK-3", "SENT-1",  "ERR-1", "ERR-2", "FIN-1",
                 "FIN-2",  "CLOSE-3", "CTX-1", "CTX-2", "CTX-3"};
  for (const auto& rule : executors.rules) {
    judged.push_back(rule.id);
  }
  executors.properties = {
      fast(lifecycle::property_of("executors", judged, 2000, lifecycle::generate_executors)),
      lifecycle::property_of("executors-large-sends", {"SENT-3"}, 12,
                             [] { return lifecycle::generate_large_sends(/*executors=*/true); }),
      lifecycle::property_of("executors-endurance", {"EXEC-1", "EXEC-6"}, 3,
                             [] { return lifecycle::generate_endurance(/*executors=*/true); })};
  return executors;
}

}  // namespace eleventh::conformance
