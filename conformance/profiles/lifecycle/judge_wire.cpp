#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "conformance/base/text.h"
#include "conformance/profiles/lifecycle/judge.h"

namespace eleventh::conformance::lifecycle {
namespace {

bool body_is(const RequestTrace& trace, std::string_view body, int pad = 0) {
  const auto& got = trace.seen.response.body;
  return trace.call.method == "HEAD" ||
         (got.size() == body.size() + static_cast<std::size_t>(pad) && got.starts_with(body));
}

bool shows(const RequestTrace& trace, const json::object& send) {
  return trace.seen.response.complete && trace.seen.response.status == number_at(send, "status") &&
         body_is(trace, text_at(send, "body"), number_at(send, "pad"));
}

// Blames `rules` for a wrong response, unless a finalizer's exception is what changed it.
void accuse_response(const RequestTrace& trace, RuleIds rules, const std::string& expected) {
  if (trace.finalizer_threw()) {
    rules.insert(rules.begin(), "FIN-4");
  }
  if (!trace.runs_of(Stage::kExecutor).empty() && !std::ranges::contains(rules, "HOOK-3")) {
    rules.emplace_back("HOOK-3");  // The runtime may have sent ahead of the executors.
  }
  trace.accuse({rules, {}, "response"},
               fmt::format("the client should get {}, and got {}", expected, trace.seen.response.describe()));
}

// The response had not begun while an earlier stage waited, and had while an after hook did.
bool judge_timing(const RequestTrace& trace) {
  for (const auto& gate : trace.seen.gates) {
    const auto* step = trace.plan.find(gate.event->name);
    if (step->stage == Stage::kAfter) {
      // If it is an after hook's own response, the runtime may have none to send, which is judged later.
      const auto* sender = trace.sender(Stage::kAfter);
      const bool hooks_own =
          sender != nullptr && sender->stage() == Stage::kAfter && shows(trace, *sender->send);
      if (!gate.answered && trace.seen.response.status != 0 && !hooks_own) {
        trace.accuse({{"HOOK-4"}, {}, kSentLate},
                     "the response did not begin until " + step->label() + " had run");
        return false;
      }
    } else if (gate.answered && std::ranges::none_of(trace.runs, [&](const Run& run) {
                 return run.enter->index < gate.event->index &&
                        (run.send != nullptr || run.stage() > Stage::kError);
               })) {
      const auto* rule = step->stage == Stage::kError      ? "ERR-5"
                         : step->stage == Stage::kOnCancel ? "EXEC-4"
                                                           : "HOOK-3";
      trace.accuse({step->stage < Stage::kOnCancel ? RuleIds{rule} : RuleIds{rule, "HOOK-3"}, {}, "response"},
                   "the runtime sent while " + step->label() + " still ran");
      return false;
    }
  }
  return true;
}

void judge_success(const RequestTrace& trace) {
  const Run* builder = nullptr;
  for (const auto* run : trace.runs_of(Stage::kBefore, Stage::kOnCancel)) {
    builder = run->built.empty() ? builder : run;
  }
  const auto& response = trace.seen.response;
  RuleIds rules{"HOOK-3"};
  if (std::ranges::any_of(trace.runs, &Run::cancelled)) {
    rules.insert(rules.begin(), "EXEC-4");
  }
  if (trace.call.options()) {
    rules.emplace_back("EXEC-7");
  }
  if (!response.complete) {
    accuse_response(trace, rules, "the runtime's response");
  } else if (builder != nullptr && !body_is(trace, builder->built)) {
    accuse_response(trace, rules, "the body " + excerpt(builder->built));
  }
}

// Open: which exception gives the status, when an error hook or onCancel throws a second one.
bool has_thrown_status(const RequestTrace& trace) {
  return std::ranges::any_of(trace.runs_of(Stage::kOnRequest, Stage::kError), [&](const Run* run) {
    return run->threw && run->status == trace.seen.response.status;
  });
}

void judge_error_body(const RequestTrace& trace) {
  // Those that hear of a finalizer's exception come too late to shape the response.
  auto hooks = trace.runs_of(Stage::kError);
  const auto finalizers = trace.runs_of(Stage::kAfter, Stage::kClose);
  std::erase_if(hooks, [&](const Run* hook) { return !finalizers.empty() && hook > finalizers.front(); });
  const auto builder =
      std::ranges::find_if(hooks, [](const Run* hook) { return !hook->built.empty() && !hook->threw; });
  const bool shows_built = std::ranges::any_of(
      hooks, [&](const Run* hook) { return !hook->built.empty() && body_is(trace, hook->built); });
  if (builder != hooks.end() && !shows_built && !std::ranges::any_of(hooks, &Run::threw)) {
    accuse_response(trace, {"ERR-5"}, "the body " + excerpt((*builder)->built));
  } else if (trace.seen.response.body.contains("secret of")) {
    accuse_response(trace, {"ERR-5"}, "nothing of the exception's message");
  }
}

void judge_failure(const RequestTrace& trace, const Run& thrower) {
  trace.exercised("ERR-5");
  if (trace.seen.response.status / 100 == 2 && trace.runs_of(Stage::kError).empty()) {
    // With no error hook to miss it, a swallowed exception looks just like a wrong status.
    trace.accuse({{"ERR-5", "ERR-1", "HOOK-3"}, {}, "order"},
                 fmt::format("{} threw, and the client got {}", thrower.step->label(),
                             trace.seen.response.describe()));
  } else if (!trace.seen.response.complete || !has_thrown_status(trace)) {
    accuse_response(trace, {"ERR-5"}, fmt::format("a {}", thrower.status));
  } else {
    judge_error_body(trace);
  }
}

bool allows_the_routes_methods(const RequestTrace& trace) {
  const auto allow = trace.seen.response.headers.find("ALLOW");
  return allow != trace.seen.response.headers.end() &&
         std::ranges::all_of(trace.call.allowed,
                             [&](std::string_view method) { return allow->second.contains(method); });
}

void judge_miss(const RequestTrace& trace) {
  const auto& response = trace.seen.response;
  const bool right =
      trace.call.astray ? response.status == 404 : response.status == 405 && allows_the_routes_methods(trace);
  const bool automatic = trace.call.automatic() && response.status / 100 == 2;
  trace.exercised("HOOK-8");
  if (!response.complete || !(right || automatic || has_thrown_status(trace))) {
    RuleIds rules{"HOOK-8"};
    if (!response.complete || response.status == 500) {
      rules.emplace_back("ERR-5");  // A miss may travel as an exception.
    }
    accuse_response(trace, rules,
                    trace.call.astray
                        ? "a 404"
                        : fmt::format("a 405 with {} in Allow", fmt::join(trace.call.allowed, ", ")));
  } else if (!automatic) {
    judge_error_body(trace);
  }
}

// An after hook's send can reach the wire only if the runtime has put off its own.
bool judge_late_send(const RequestTrace& trace) {
  for (const auto* hook : trace.runs_of(Stage::kAfter, Stage::kClose)) {
    if (hook->send != nullptr && shows(trace, *hook->send)) {
      if (trace.call.method != "HEAD") {  // Without a body, the status may be a coincidence.
        // If the runtime never sends here, that is the fault.
        const auto* silent = trace.thrower(Stage::kOnCancel) != nullptr ? "ERR-5"
                             : trace.call.hit                           ? "HOOK-3"
                                                                        : "HOOK-8";
        trace.accuse({{"HOOK-4", silent}, {}, "response"},
                     hook->step->label() + " ran before the send: its response was the first");
      }
      return false;
    }
  }
  return true;
}

}  // namespace

void judge_wire(const RequestTrace& trace, bool in_order) {
  const auto& seen = trace.seen;
  if (seen.left) {
    return;
  }
  const auto* sender = trace.sender(Stage::kError);
  trace.exercised("SENT-2", sender != nullptr);
  if (!seen.surplus.empty() || !seen.response.fault.empty()) {
    RuleIds rules{"SENT-2"};
    if (trace.finalizer_threw()) {
      rules.insert(rules.begin(), "FIN-4");
    }
    trace.accuse({rules, {}, "response"}, seen.surplus.empty()
                                              ? "the client got " + seen.response.describe()
                                              : "more followed the response: " + excerpt(seen.surplus));
    return;
  }
  // An error hook that follows a finalizer may have come too late to send.
  const bool late_sender = sender != nullptr && std::any_of(trace.runs.data(), sender, [](const Run& run) {
                             return run.stage() > Stage::kError;
                           });
  if (!in_order || late_sender || !judge_timing(trace)) {
    return;
  }
  if (sender != nullptr) {
    if (!shows(trace, *sender->send)) {
      accuse_response(trace, {"SENT-2"}, "what " + sender->step->label() + " sent");
    }
  } else if (!judge_late_send(trace)) {
    return;
  } else if (const auto* thrower = trace.thrower(Stage::kOnCancel)) {
    judge_failure(trace, *thrower);
  } else if (trace.call.hit) {
    judge_success(trace);
  } else {
    judge_miss(trace);
  }
}

}  // namespace eleventh::conformance::lifecycle
