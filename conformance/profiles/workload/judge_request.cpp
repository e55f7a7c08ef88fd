// What one request has sent, and the stages that it went through.

#include <fmt/format.h>

#include <algorithm>

#include "conformance/base/text.h"
#include "conformance/profiles/shared/event_stream.h"
#include "conformance/profiles/workload/workload.h"

namespace eleventh::conformance::workload {
namespace {

// By the suite's clock, which starts early.
bool may_have_ended(const User& user) {
  const auto& stream = *user.state.stream;
  return user.stimuli.told_to_stop || (stream.lifetime && since(stream.began) >= *stream.lifetime / 2);
}

Blame blame_events(const StreamState& stream) {
  return {stream.lifetime || stream.max_events != kNever ? RuleIds{"SSE-3"} : RuleIds{}, "SSE-2"};
}

const StageRun* run_of(const User& user, Stage stage) {
  const auto found = std::ranges::find(user.state.stages, stage, &StageRun::stage);
  return found != user.state.stages.end() ? &*found : nullptr;
}

bool threw(const StageRun& run) { return run.leave != nullptr && run.leave->threw; }

// The FIN rules whose circumstances the request met, then the rule of the stage.
Blame blame_skipped(const User& user, std::string_view rule) {
  Blame blame{{}, rule, "skipped"};
  const auto add = [&](std::string_view suspect, auto met) {
    if (std::ranges::any_of(user.state.stages, met)) blame.suspects.push_back(suspect);
  };
  add("SSE-1", [&](const StageRun&) { return user.state.stream.has_value(); });
  add("FIN-3", [&](const StageRun&) { return user.stimuli.departed.has_value(); });
  add("FIN-4", [](const StageRun& run) { return threw(run) && run.stage >= Stage::kAfter; });
  add("FIN-5", [](const StageRun& run) { return run.stage == Stage::kOnCancel; });
  add("FIN-1", [](const StageRun& run) { return threw(run) && run.stage < Stage::kAfter; });
  add("FIN-2", [](const StageRun& run) { return run.sent; });
  if (rule == "CLOSE-1") blame.suspects.insert(blame.suspects.end(), {"CLOSE-3", "CLOSE-2"});
  blame.level();
  return blame;
}

}  // namespace

// The events of a handler that stands still are on the wire.
void Workload::judge_events(User& user) {
  if (!user.state.stream || user.stimuli.departed) return;
  const auto& stream = *user.state.stream;
  const auto enough = [&](const Response& response) {
    return response.complete || (stream.lifetime && !user.retired) ||
           (!user.retired && events_in(response).size() >= stream.due.size());
  };
  const auto& response = deployment_->read(user.id(), enough);
  const auto got = events_in(response);
  for (std::size_t nth = 0; nth < std::max(got.size(), stream.due.size()); ++nth) {
    const auto due = nth < stream.due.size() ? std::optional(stream.due[nth]) : stream.tick;
    if (nth >= got.size() && (may_have_ended(user) || (stream.lifetime && !response.complete))) break;
    // What tells a client that the handler has failed is not laid down.
    if (!due && stream.threw) break;
    if (nth >= got.size() || got[nth] != due) {
      fail(blame_events(stream),
           due ? fmt::format("event {} of {} is {}", nth + 1, user.id(), excerpt(*due))
               : fmt::format("{} gets {} events", user.id(), nth),
           nth < got.size() ? "it gets " + excerpt(got[nth]) : "it does not arrive");
    }
    trial_.exercised("SSE-2");
  }
}

void Workload::judge_response(User& user) {
  const auto& state = user.state;
  judge_events(user);
  const auto& response = deployment_->read(user.id());
  const auto expect = [&](bool holds, const Blame& blame, std::string_view what) {
    if (!holds) fail(blame, fmt::format("{} gets {}", user.id(), what), "it gets " + response.describe());
  };
  auto& client = deployment_->client(user.id());
  client.read_rest(Duration::zero());
  RuleIds rules{"SENT-2", "HOOK-3", "ERR-5", "FIN-4"};
  if (state.stream) rules.insert(state.sent_again ? rules.end() : rules.begin(), "SSE-2");
  expect(client.surplus().empty(), {rules, {}, "response"}, "one response, and nothing after it");
  if (state.stream) {
    // Breaking the connection is a way to end a stream early.
    const bool broken_off = !client.socket().open() && (state.stream->threw || user.stimuli.told_to_stop);
    expect(broken_off || (response.complete && (is_event_stream(response) || state.stream->threw)),
           state.sent_again ? Blame{rules, {}, "response"} : Blame{{"SSE-2"}},
           "a whole response of the type text/event-stream");
    expect(!state.stream->tick || may_have_ended(user), blame_events(*state.stream), "a stream that goes on");
    trial_.exercised("SSE-1");
    if (state.stream->lifetime || state.stream->max_events != kNever) trial_.exercised("SSE-3");
  } else {
    expect(response.complete &&
               (state.send == nullptr || response.body.starts_with(text_at(*state.send, "body"))),
           {rules, {}, "response"}, state.send != nullptr ? "what it has sent" : "a response");
  }
}

// The profile `core` judges all this in more detail, but never beside a stream, a lock or a transaction. What
// is found here hides nothing else, so the case goes on.
void Workload::judge_stages(const User& user) {
  const auto& stages = user.state.stages;
  const auto accuse = [&](Blame blame, const std::string& message) {
    blame.suspects.insert(blame.suspects.begin(), stop_suspects_.begin(), stop_suspects_.end());
    auto& outcome = trial_.outcome();
    if (outcome.violations.size() > 3) return;
    outcome.rows.push_back({user.id() + " goes through its stages", message, true});
    outcome.violations.push_back({std::move(blame), user.id() + ": " + message});
  };
  const auto or_stream = [&](RuleIds rules, std::string_view symptom) {
    if (user.state.stream) rules.insert(rules.begin(), "SSE-1");
    return Blame{std::move(rules), {}, symptom};
  };
  bool stopped = false;
  std::vector<std::string> closed;
  for (std::size_t nth = 0; nth < stages.size(); ++nth) {
    const auto& run = stages[nth];
    const auto* previous = nth > 0 ? &stages[nth - 1] : nullptr;
    const auto& name = run.enter->name;
    const RuleIds places{"HOOK-4", "HOOK-5", "CLOSE-3", "CLOSE-1", "HOOK-3", "ERR-1"};
    if (previous != nullptr && (previous->leave == nullptr || previous->leave->index > run.enter->index))
      return accuse(or_stream(places, "overlap"),
                    fmt::format("{} begins before {} has ended", name, previous->enter->name));
    if (previous != nullptr && previous->stage >= run.stage && run.stage != Stage::kClose)
      return accuse(or_stream(places, "place"), fmt::format("{} follows {}", name, previous->enter->name));
    if (stopped && run.stage <= Stage::kExecutor)
      return accuse(or_stream({"SENT-1", "ERR-1", "SENT-3"}, "went on"),
                    name + " runs after a send or an exception");
    if (run.stage == Stage::kError && !user.stimuli.departed &&
        std::none_of(stages.begin(), stages.end(), threw))
      return accuse(or_stream({"ERR-2"}, {}), name + " runs without an exception");
    if (run.stage == Stage::kClose) closed.insert(closed.begin(), name);
    stopped = stopped || run.sent || threw(run);
  }
  const auto block = user.path.substr(1, user.path.find('/', 1) - 1);
  const bool matched = run_of(user, Stage::kBefore) != nullptr || run_of(user, Stage::kWork) != nullptr;
  if (matched && steps_.contains(block + "-after") && run_of(user, Stage::kAfter) == nullptr)
    return accuse(blame_skipped(user, "HOOK-4"), "its after hook does not run");
  if (steps_.contains("on_complete") && run_of(user, Stage::kOnComplete) == nullptr)
    return accuse(blame_skipped(user, "HOOK-5"), "onComplete does not run");
  if (closed.size() < user.state.close_tasks.size())
    return accuse(blame_skipped(user, "CLOSE-1"), "a close task does not run");
  if (closed != user.state.close_tasks && !user.stimuli.departed)
    accuse({{"CLOSE-1"}, {}, "order"}, "its close tasks do not run once each, newest first");
  if (user.state.stream && user.stimuli.departed) trial_.exercised("SSE-4");
}

}  // namespace eleventh::conformance::workload
