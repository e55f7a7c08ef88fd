#include <fmt/format.h>

#include <algorithm>

#include "conformance/base/text.h"
#include "conformance/profiles/lifecycle/judge.h"

namespace eleventh::conformance::lifecycle {
namespace {

bool body_is(const Story& story, std::string_view body, int pad = 0) {
  const auto& got = story.seen.response.body;
  return story.call.method == "HEAD" ||
         (got.size() == body.size() + static_cast<std::size_t>(pad) && got.starts_with(body));
}

bool shows(const Story& story, const json::object& send) {
  return story.seen.response.complete && story.seen.response.status == number_at(send, "status") &&
         body_is(story, text_at(send, "body"), number_at(send, "pad"));
}

// Blames `rules` for a wrong response, unless a finalizer's exception is what changed it.
void accuse_response(const Story& story, RuleIds rules, const std::string& expected) {
  if (story.finalizer_threw()) {
    rules.insert(rules.begin(), "FIN-4");
  }
  if (!story.runs_of(Stage::kExecutor).empty() && std::ranges::count(rules, "HOOK-3") == 0) {
    rules.emplace_back("HOOK-3");  // The runtime may have sent ahead of the executors.
  }
  story.accuse({rules, {}, "response"},
               fmt::format("the client should get {}, and got {}", expected, story.seen.response.describe()));
}

// The response had not begun while an earlier stage waited, and had while an after hook did.
bool judge_timing(const Story& story) {
  for (const auto& gate : story.seen.gates) {
    const auto* step = story.plan.find(gate.event->name);
    if (step->stage == Stage::kAfter) {
      if (!gate.answered && story.seen.response.status != 0) {
        story.accuse({{"HOOK-4"}, {}, kSentLate},
                     "the response did not begin until " + step->label() + " had run");
        return false;
      }
    } else if (gate.answered && std::ranges::none_of(story.runs, [&](const Run& run) {
                 return run.enter->index < gate.event->index &&
                        (run.send != nullptr || run.stage() > Stage::kError);
               })) {
      const auto* rule = step->stage == Stage::kError      ? "ERR-5"
                         : step->stage == Stage::kOnCancel ? "EXEC-4"
                                                           : "HOOK-3";
      story.accuse({step->stage < Stage::kOnCancel ? RuleIds{rule} : RuleIds{rule, "HOOK-3"}, {}, "response"},
                   "the runtime sent while " + step->label() + " still ran");
      return false;
    }
  }
  return true;
}

void judge_success(const Story& story) {
  const Run* builder = nullptr;
  for (const auto* run : story.runs_of(Stage::kWork, Stage::kOnCancel)) {
    builder = run->built.empty() ? builder : run;
  }
  const auto& response = story.seen.response;
  RuleIds rules{"HOOK-3"};
  if (std::ranges::any_of(story.runs, &Run::cancelled)) {
    rules.insert(rules.begin(), "EXEC-4");
  }
  if (story.call.options()) {
    rules.emplace_back("EXEC-7");
  }
  if (!response.complete) {
    accuse_response(story, rules, "the runtime's response");
  } else if (builder != nullptr && !body_is(story, builder->built)) {
    accuse_response(story, rules, "the body " + excerpt(builder->built));
  }
}

// Open: which exception gives the status, when an error hook or onCancel throws a second one.
bool has_thrown_status(const Story& story) {
  return std::ranges::any_of(story.runs_of(Stage::kOnRequest, Stage::kError), [&](const Run* run) {
    return run->threw && run->status == story.seen.response.status;
  });
}

void judge_error_body(const Story& story) {
  const auto hooks = story.runs_of(Stage::kError);
  const auto builder =
      std::ranges::find_if(hooks, [](const Run* hook) { return !hook->built.empty() && !hook->threw; });
  const bool shows_built = std::ranges::any_of(
      hooks, [&](const Run* hook) { return !hook->built.empty() && body_is(story, hook->built); });
  if (builder != hooks.end() && !shows_built && !std::ranges::any_of(hooks, &Run::threw)) {
    accuse_response(story, {"ERR-5"}, "the body " + excerpt((*builder)->built));
  } else if (story.seen.response.body.find("secret of") != std::string::npos) {
    accuse_response(story, {"ERR-5"}, "nothing of the exception's message");
  }
}

void judge_failure(const Story& story, const Run& thrower) {
  story.exercised("ERR-5");
  if (story.seen.response.status / 100 == 2 && story.runs_of(Stage::kError).empty()) {
    // With no error hook to miss it, a swallowed exception looks just like a wrong status.
    story.accuse({{"ERR-5", "ERR-1", "HOOK-3"}, {}, "order"},
                 fmt::format("{} threw, and the client got {}", thrower.step->label(),
                             story.seen.response.describe()));
  } else if (!story.seen.response.complete || !has_thrown_status(story)) {
    accuse_response(story, {"ERR-5"}, fmt::format("a {}", thrower.status));
  } else {
    judge_error_body(story);
  }
}

bool allows_the_routes_methods(const Story& story) {
  const auto allow = story.seen.response.headers.find("ALLOW");
  return allow != story.seen.response.headers.end() &&
         std::ranges::all_of(list_at(*story.call.target->spec, "methods"), [&](const auto& method) {
           return allow->second.find(std::string_view(method.as_string())) != std::string::npos;
         });
}

void judge_miss(const Story& story) {
  const auto& response = story.seen.response;
  const bool right =
      story.call.astray ? response.status == 404 : response.status == 405 && allows_the_routes_methods(story);
  const bool automatic = story.call.automatic() && response.status / 100 == 2;
  story.exercised("HOOK-8");
  if (!response.complete || !(right || automatic || has_thrown_status(story))) {
    RuleIds rules{"HOOK-8"};
    if (!response.complete || response.status == 500) {
      rules.emplace_back("ERR-5");  // A miss may travel as an exception.
    }
    accuse_response(story, rules, story.call.astray ? "a 404" : "a 405 with Allow");
  } else if (!automatic) {
    judge_error_body(story);
  }
}

// An after hook's send can reach the wire only if the runtime has put off its own.
bool judge_late_send(const Story& story) {
  for (const auto* hook : story.runs_of(Stage::kAfter)) {
    if (hook->send != nullptr && shows(story, *hook->send)) {
      if (story.call.method != "HEAD") {  // Without a body, the status may be a coincidence.
        // If the runtime never sends here, that is the fault.
        const auto* silent = story.thrower(Stage::kOnCancel) != nullptr ? "ERR-5"
                             : story.call.hit                           ? "HOOK-3"
                                                                        : "HOOK-8";
        story.accuse({{"HOOK-4", silent}, {}, "response"},
                     hook->step->label() + " ran before the send: its response was the first");
      }
      return false;
    }
  }
  return true;
}

}  // namespace

void judge_wire(const Story& story, bool in_order) {
  const auto& seen = story.seen;
  if (seen.left) {
    return;
  }
  const auto* sender = story.sender(Stage::kError);
  story.exercised("SENT-2", sender != nullptr);
  if (!seen.surplus.empty() || !seen.response.fault.empty()) {
    RuleIds rules{"SENT-2"};
    if (story.finalizer_threw()) {
      rules.insert(rules.begin(), "FIN-4");
    }
    story.accuse({rules, {}, "response"}, seen.surplus.empty()
                                              ? "the client got " + seen.response.describe()
                                              : "more followed the response: " + excerpt(seen.surplus));
    return;
  }
  // An error hook that follows a finalizer may have come too late to send.
  const bool late_sender = sender != nullptr && std::any_of(story.runs.data(), sender, [](const Run& run) {
                             return run.stage() > Stage::kError;
                           });
  if (!in_order || late_sender || !judge_timing(story)) {
    return;
  }
  if (sender != nullptr) {
    if (!shows(story, *sender->send)) {
      accuse_response(story, {"SENT-2"}, "what " + sender->step->label() + " sent");
    }
  } else if (!judge_late_send(story)) {
    return;
  } else if (const auto* thrower = story.thrower(Stage::kOnCancel)) {
    judge_failure(story, *thrower);
  } else if (story.call.hit) {
    judge_success(story);
  } else {
    judge_miss(story);
  }
}

}  // namespace eleventh::conformance::lifecycle
