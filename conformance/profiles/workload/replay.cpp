#include "conformance/profiles/workload/replay.h"

#include <fmt/format.h>

#include <algorithm>

#include "conformance/base/text.h"

namespace eleventh::conformance::workload {
namespace {

void collect_steps(const json::value& node, StageSteps& steps) {
  static const std::map<std::string_view, Stage> kKinds{
      {"on_request", Stage::kOnRequest}, {"before", Stage::kBefore}, {"route", Stage::kWork},
      {"error", Stage::kError},          {"after", Stage::kAfter},   {"on_complete", Stage::kOnComplete}};
  const auto add = [&](const json::value& step, Stage stage) {
    steps.emplace(text_at(step.as_object(), "id"), StageStep{stage, &step.as_object()});
  };
  if (const auto* list = node.if_array()) {
    for (const auto& element : *list) collect_steps(element, steps);
  } else if (const auto* object = node.if_object()) {
    if (const auto kind = kKinds.find(text_at(*object, "kind")); kind != kKinds.end())
      add(node, kind->second);
    for (const auto& executor : list_at(*object, "executors")) add(executor, Stage::kExecutor);
    if (object->contains("on_cancel")) add(object->at("on_cancel"), Stage::kOnCancel);
    if (text_at(*object, "do") == "on_close") add(object->at("step"), Stage::kClose);
    for (const auto& member : *object) collect_steps(member.value(), steps);
  }
}

}  // namespace

StageSteps stage_steps_of(const json::object& app) {
  StageSteps steps;
  collect_steps(app.at("items"), steps);
  return steps;
}

RequestState Replay::of(const Stimuli& stimuli, const Deployment& trace, const StageSteps& steps,
                        const Settings& settings) {
  Replay replay(stimuli, trace, settings);
  replay.play_stages(steps);
  return std::move(replay.state_);
}

Replay::Replay(const Stimuli& stimuli, const Deployment& trace, const Settings& settings)
    : stimuli_(stimuli), trace_(trace), settings_(settings) {
  for (const auto* event : trace.events_of(stimuli.id))
    events_.emplace(std::pair<std::string_view, std::string_view>(event->kind, event->name), event);
}

void Replay::play_stages(const StageSteps& steps) {
  Strand strand;
  if (stimuli_.reused_thread) strand.local.reset();
  bool between_stages = true;
  for (const auto* event : trace_.events_of(stimuli_.id)) {
    const auto found = event->kind == "enter" ? steps.find(event->name) : steps.end();
    if (found == steps.end()) continue;
    const auto [stage, step] = found->second;
    // Open: an error hook may hear of a finalizer's exception. Programs are not made to run in that order.
    Trial::assume(stage != Stage::kError || strand.stage < Stage::kError);
    first_ = first_ != nullptr ? first_ : event;
    const auto* previous_leave = state_.stages.empty() ? nullptr : state_.stages.back().leave;
    overlapped_ = overlapped_ || (previous_leave != nullptr && previous_leave->index > event->index);
    state_.stages.push_back({stage, event, find("leave", event->name)});
    if (!between_stages || find("enter", event->name) != event) continue;
    strand.stage = stage;
    between_stages = play_step(*step, strand) != Fact::kUnknown;
  }
  state_.ended = trace_.find(stimuli_.id, "end") != nullptr;
  if (between_stages && !state_.ended && !std::ranges::count(state_.gates, kReadGate))
    unfinished({{"HOOK-5"}, {}, "hang"}, "goes on to its end");
  close_context();
}

Replay::Fact Replay::play_step(const json::object& step, Strand& strand) {
  const auto id = text_at(step, "id");
  const auto& actions = list_at(step, "actions");
  const auto* enter = find("enter", id);
  const auto* leave = find("leave", id);
  if (leave != nullptr && leave->done > actions.size())
    refuse("`done` is more than the step's actions", leave->fields);
  check_surroundings(*enter, strand);
  strand.now = {enter->index, enter->earliest};
  strand.thread = enter->thread;
  const auto done = leave != nullptr ? leave->done : actions_known_done(actions);
  const auto begun =
      leave != nullptr ? std::min(actions.size(), done + (leave->threw ? 1 : 0)) : actions.size();
  for (std::size_t nth = 0; nth < begun; ++nth) {
    const auto fact = nth < done ? Fact::kReturned : leave != nullptr ? Fact::kThrew : Fact::kUnknown;
    const Call call{actions[nth].as_object(), fact, leave, strand};
    const auto allowed = perform(call);
    if (fact != Fact::kUnknown) {
      compare(call, allowed);
    } else if (allowed.kind == Allowed::kUnfinished) {
      return Fact::kUnknown;
    } else {
      const auto rules = allowed.blame.candidates();
      strand.unconfirmed.insert(strand.unconfirmed.end(), rules.begin(), rules.end());
      if (allowed.kind == Allowed::kThrow) break;
    }
  }
  if (leave == nullptr) {
    held_up(strand, fmt::format("leaves {}", id));
    return Fact::kUnknown;
  }
  check_surroundings(*leave, strand);
  strand.now = {leave->index, leave->earliest};
  return leave->threw ? Fact::kThrew : Fact::kReturned;
}

// An action has returned if a later one has left a mark in the trace.
std::size_t Replay::actions_known_done(const json::array& actions) const {
  for (auto nth = actions.size(); nth-- > 0;) {
    const auto& action = actions[nth].as_object();
    const auto& tasks = list_at(action, "steps");
    const auto* inner = tasks.empty() ? action.if_contains("step") : &tasks.front();
    if (find("waiting", text_at(action, "gate")) != nullptr ||
        find("value", text_at(action, "name")) != nullptr ||
        (inner != nullptr && find("enter", text_at(inner->as_object(), "id")) != nullptr))
      return nth;
  }
  return 0;
}

void Replay::check_surroundings(const Event& event, const Strand& strand) {
  if (strand.is_task) return;
  const auto blame = [&](RuleIds rules) {
    if (in_stream_) rules.insert(rules.begin(), "SSE-1");
    return Blame{std::move(rules)};
  };
  if ((settings_.has_threads || in_stream_) && thread_of(event) != thread_of(*first_))
    accuse(blame({"CTX-3"}), fmt::format("{} is on another thread than {}", event.name, first_->name));
  // Open: in a close task, there may no longer be a current context.
  const bool may_lack = strand.stage == Stage::kClose;
  if (event.context != stimuli_.id && !(may_lack && event.context.empty()))
    accuse(blame({"CTX-1", "CTX-2"}),
           fmt::format("{} has the context {}", event.name, excerpt(event.context)));
  // Its own state is no other request's, even if a later stage that runs beside this one has set it.
  const bool may_be_empty = !remembered_ || may_lack || overlapped_;
  if (event.state != stimuli_.id && !(may_be_empty && event.state.empty()))
    accuse(blame({"CTX-2", "CTX-1"}), fmt::format("{} finds the state {}", event.name, excerpt(event.state)));
}

void Replay::compare(const Call& call, const Allowed& allowed) {
  const auto name =
      fmt::format("{} {}", text_at(call.action, "do"), call.leave != nullptr ? "in " + call.leave->name : "");
  if (call.fact == Fact::kThrew && allowed.kind == Allowed::kReturn && !is_interruptible(call.strand))
    accuse(allowed.blame, name + " throws");
  if (call.fact == Fact::kReturned && allowed.kind == Allowed::kThrow)
    accuse(allowed.blame, name + " returns as if all were well");
  if (allowed.kind == Allowed::kUnfinished) accuse(allowed.blame, name + " is over before its work is done");
}

// Open: a runtime may cut short what its client has left, and end a stream by interrupting its handler.
bool Replay::is_interruptible(const Strand& strand) const {
  const auto& stream = state_.stream;
  return strand.interruptible || stimuli_.departed || (stimuli_.told_to_stop && stream) ||
         (in_stream_ && (stream->lifetime || stream->due.size() == stream->max_events));
}

Replay::Allowed Replay::perform(const Call& call) {
  const auto name = text_at(call.action, "do");
  if (name == "wait") return wait(call);
  if (name == "send") return send(call);
  if (name == "throw") return {Allowed::kThrow, {{"ERR-1"}}};
  if (name == "try") {
    auto allowed = play_inner(call, {{"ERR-1"}});
    return allowed.kind == Allowed::kUnfinished ? allowed : Allowed{Allowed::kEither};
  }
  if (name == "read_stopping") {
    const bool announced = stimuli_.stop_announced && call.strand.now.time > *stimuli_.stop_announced;
    using Values = std::vector<std::string>;
    return expect_value(call,
                        announced               ? Values{"true"}
                        : stimuli_.told_to_stop ? Values{"false", "true"}
                                                : Values{"false"},
                        {{"STOP-5"}});
  }
  if (name == "remember") remembered_ = remembered_ || call.fact != Fact::kThrew;
  if (name == "on_close" && call.fact == Fact::kReturned)
    state_.close_tasks.emplace_back(text_at(call.action.at("step").as_object(), "id"));
  if (auto allowed = perform_thread_action(call)) return *allowed;
  if (auto allowed = perform_database_action(call)) return *allowed;
  return perform_stream_action(call).value_or(Allowed{Allowed::kEither});
}

Replay::Allowed Replay::wait(const Call& call) {
  const auto gate = text_at(call.action, "gate");
  if (const auto opened = stimuli_.opened.find(gate); opened != stimuli_.opened.end()) {
    call.strand.now = opened->second;
  } else if (call.fact == Fact::kUnknown) {
    if (find("waiting", gate) == nullptr) return held_up(call.strand, fmt::format("comes to {}", gate));
    state_.gates.emplace_back(gate);
    state_.parked = state_.parked || !call.strand.is_task;
    state_.stands_still = state_.parked && !is_interruptible(call.strand);
    return {Allowed::kUnfinished};
  }
  return {Allowed::kReturn, {{"THREAD-1", "HOOK-3"}}};
}

// A step may end at its send, by returning or throwing.
Replay::Allowed Replay::send(const Call& call) {
  state_.sent_again = state_.send != nullptr || state_.stream;
  if (state_.sent_again) return {Allowed::kEither};
  state_.send = &call.action;
  state_.stages.back().sent = true;
  if (call.action.contains("pad") && !stimuli_.opened.contains(kReadGate) && !stimuli_.departed) {
    state_.gates.emplace_back(kReadGate);
    if (call.fact == Fact::kUnknown) return {Allowed::kUnfinished};
  }
  return {Allowed::kEither};
}

// For an action that runs its step at once, and lets its exception out.
Replay::Allowed Replay::play_inner(const Call& call, const Blame& blame) {
  const auto& step = call.action.at("step").as_object();
  if (inner_event(call, "enter") == nullptr) {
    if (call.fact == Fact::kThrew) return {Allowed::kReturn, blame};
    return stuck_at(call, blame, fmt::format("enters {}", text_at(step, "id")));
  }
  const auto fact = play_step(step, call.strand);
  return {fact == Fact::kUnknown ? Allowed::kUnfinished
          : fact == Fact::kThrew ? Allowed::kThrow
                                 : Allowed::kReturn,
          blame};
}

// For an action that has not got its slot. It may throw only once its timeout has passed.
Replay::Allowed Replay::wait_for_slot(const Call& call, Resource resource, Duration timeout,
                                      const Blame& blame) {
  // Below this, a coarse timer may fire at once.
  constexpr Duration kMeasurable{20};
  const bool brief = timeout > Duration::zero() && timeout < Duration(kUnreachedMs);
  if (call.fact == Fact::kUnknown) state_.waits.push_back({resource, brief});
  if (call.fact != Fact::kThrew) return {Allowed::kUnfinished, blame};
  if (brief && resource == Resource::kPool) state_.met.insert("POOL-6");
  // The suite's clock starts early and stops late, so only a coarse timer needs the margin.
  const bool timed_out =
      brief && (timeout < kMeasurable || call.leave->latest - call.strand.now.time >= timeout * 9 / 10);
  return {timed_out ? Allowed::kEither : Allowed::kReturn, blame};
}

// For an action that reports at once. Any value is legal if none is given.
Replay::Allowed Replay::expect_value(const Call& call, const std::vector<std::string>& legal,
                                     const Blame& blame) {
  const auto name = text_at(call.action, "name");
  const auto* value = find("value", name);
  if (value == nullptr)
    return call.fact == Fact::kThrew ? Allowed{Allowed::kReturn, blame}
                                     : stuck_at(call, blame, fmt::format("reports {}", name));
  if (!legal.empty() && !std::ranges::contains(legal, value->value))
    accuse(blame, fmt::format("{} is {}, and not {}", name, excerpt(value->value), excerpt(legal.front())));
  call.strand.now = {value->index, value->earliest};
  return {Allowed::kReturn, blame};
}

Replay::Allowed Replay::unfinished(const Blame& blame, const std::string& what) {
  if (!state_.due) state_.due = Violation{blame, fmt::format("{} {}", stimuli_.id, what)};
  return {Allowed::kUnfinished, blame};
}

// An action that leaves no mark may be what keeps this one from beginning.
Replay::Allowed Replay::stuck_at(const Call& call, Blame blame, const std::string& what) {
  const auto& earlier = call.strand.unconfirmed;
  blame.suspects.insert(blame.suspects.begin(), earlier.begin(), earlier.end());
  return unfinished(blame, what);
}

Replay::Allowed Replay::held_up(const Strand& strand, const std::string& what) {
  return unfinished(
      {strand.unconfirmed.empty() ? RuleIds{"THREAD-1", "HOOK-3"} : strand.unconfirmed, {}, "hang"}, what);
}

void Replay::accuse(const Blame& blame, const std::string& message) {
  if (!blame.candidates().empty())
    state_.violations.push_back({blame, fmt::format("{}: {}", stimuli_.id, message)});
}

const Event* Replay::find(std::string_view kind, std::string_view name) const {
  const auto found = name.empty() ? events_.end() : events_.find({kind, name});
  return found != events_.end() ? found->second : nullptr;
}

const Event* Replay::inner_event(const Call& call, std::string_view kind) const {
  return find(kind, text_at(call.action.at("step").as_object(), "id"));
}

}  // namespace eleventh::conformance::workload
