// The actions of `threads`.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "conformance/profiles/workload/replay.h"

namespace eleventh::conformance::workload {

std::optional<Replay::Allowed> Replay::perform_thread_action(const Call& call) {
  using Values = std::vector<std::string>;
  const auto name = text_at(call.action, "do");
  auto& strand = call.strand;
  const Blame locals{{"THREAD-3"}};
  if (name == "set_local") {
    strand.local = text_at(call.action, "value");
    return Allowed{Allowed::kReturn, locals};
  }
  if (name == "read_local")
    return expect_value(call, strand.local ? Values{*strand.local} : Values{}, locals);
  if (name == "read_scoped")
    return expect_value(call, {strand.scoped, strand.scoped.empty() ? strand.inherited : strand.scoped},
                        locals);
  if (name == "bind") {
    const auto outer = std::exchange(strand.scoped, text_at(call.action, "value"));
    auto allowed = play_inner(call, locals);
    strand.scoped = outer;
    return allowed;
  }
  if (name == "handle") {
    auto allowed = play_inner(call, {{"THREAD-5"}});
    if (allowed.kind != Allowed::kReturn) return allowed;
    return expect_value(call, {std::string(text_at(call.action, "message"))}, allowed.blame);
  }
  if (name == "lock") {
    if (strand.has_lock) return play_inner(call, {{"THREAD-2"}});
    strand.has_lock = true;
    auto allowed = play_holding(call, Resource::kLock, {}, {{"THREAD-2"}});
    strand.has_lock = false;
    return allowed;
  }
  if (name == "permit")
    return play_holding(call, Resource::kPermit, Duration(number_at(call.action, "timeout_ms")), {{"CAP-4"}});
  if (name == "submit") return submit(call);
  if (name == "group") return group(call);
  return std::nullopt;
}

Replay::Allowed Replay::play_holding(const Call& call, Resource resource, Duration timeout,
                                     const Blame& blame) {
  const auto* enter = inner_event(call, "enter");
  if (enter == nullptr) return wait_for_slot(call, resource, timeout, blame);
  const auto* leave = inner_event(call, "leave");
  state_.holds.push_back(
      {resource, enter->index, leave != nullptr ? leave->index : kNever, leave == nullptr});
  return play_inner(call, blame);
}

Replay::Strand Replay::task_of(const Strand& parent) const {
  return {.now = parent.now,
          .stage = parent.stage,
          .is_task = true,
          .interruptible = parent.interruptible,
          .inherited = parent.scoped.empty() ? parent.inherited : parent.scoped};
}

// The task goes its own way, and the submitter has to go on.
Replay::Allowed Replay::submit(const Call& call) {
  const Blame blame{{"CAP-2"}};
  if (call.fact == Fact::kThrew) return {Allowed::kReturn, blame};
  auto task = task_of(call.strand);
  if (play_holding({call.action, Fact::kUnknown, nullptr, task}, Resource::kManager, {}, blame).kind ==
      Allowed::kThrow)
    state_.met.insert("CAP-3");
  const auto* enter = inner_event(call, "enter");
  if (enter != nullptr && call.leave != nullptr && enter->index < call.leave->index &&
      thread_of(*enter) == thread_of(*call.leave))
    accuse(blame, enter->name + " runs on the thread that submitted it");
  return {Allowed::kReturn, blame};
}

Replay::Allowed Replay::group(const Call& call) {
  const Blame blame{{"THREAD-4"}};
  const auto& steps = list_at(call.action, "steps");
  const auto event_of = [&](std::string_view kind, const json::value& step) {
    return find(kind, text_at(step.as_object(), "id"));
  };
  auto task = task_of(call.strand);
  // Open: once a task has failed, the others may be interrupted.
  task.interruptible = task.interruptible || std::ranges::any_of(steps, [&](const auto& step) {
                         const auto* leave = event_of("leave", step);
                         return leave != nullptr && leave->threw;
                       });
  for (const auto& step : steps) {
    const auto id = text_at(step.as_object(), "id");
    const auto* enter = event_of("enter", step);
    const auto* leave = event_of("leave", step);
    const auto* result = event_of("value", step);
    if (enter != nullptr) {
      auto own = task;
      play_step(step.as_object(), own);
      if (thread_of(*enter) == call.strand.thread)
        accuse(blame, fmt::format("{} runs on its caller's thread", id));
    } else if (result == nullptr && call.fact == Fact::kUnknown) {
      unfinished(blame, fmt::format("starts {}", id));
    }
    if (result == nullptr) continue;
    const bool failed = flag_at(result->fields, "failed");
    if (enter != nullptr ? leave == nullptr || leave->index > result->index
                         : !(failed && is_interruptible(task))) {
      accuse(blame, fmt::format("the group is left before {} has ended", id));
    } else if (leave != nullptr && (leave->threw ? !failed
                                    : failed     ? !is_interruptible(task)
                                                 : result->value != id)) {
      accuse(blame, fmt::format("the group hands back {} for {}", failed ? "a failure" : result->value, id));
    }
  }
  if (const auto* last = event_of("value", steps.back())) {
    call.strand.now = {last->index, last->earliest};
    return {Allowed::kReturn, blame};
  }
  if (call.fact == Fact::kThrew) return {Allowed::kReturn, blame};
  const bool all_ended =
      std::ranges::all_of(steps, [&](const auto& step) { return event_of("leave", step); });
  return all_ended ? unfinished(blame, "leaves its group") : Allowed{Allowed::kUnfinished, blame};
}

}  // namespace eleventh::conformance::workload
