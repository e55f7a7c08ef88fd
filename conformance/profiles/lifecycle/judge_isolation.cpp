#include <fmt/format.h>

#include <algorithm>

#include "conformance/base/text.h"
#include "conformance/profiles/lifecycle/judge.h"

namespace eleventh::conformance::lifecycle {
namespace {

using RequestTraces = std::vector<RequestTrace>;

bool overlap(const RequestTrace& one, const RequestTrace& other) {
  return !one.runs.empty() && !other.runs.empty() && one.runs.back().leave != nullptr &&
         other.runs.back().leave != nullptr &&
         one.runs.front().enter->index < other.runs.back().leave->index &&
         other.runs.front().enter->index < one.runs.back().leave->index;
}

// CTX-2 if `owner` is a request that was over before that of `trace` was sent, else CTX-1.
Blame blame_for(const RequestTraces& traces, const RequestTrace& trace, const std::string& owner) {
  const auto found =
      std::ranges::find_if(traces, [&](const RequestTrace& other) { return other.call.id == owner; });
  if (found != traces.end()) {
    if (found->finished >= trace.began) return {{"CTX-1"}};
    // A request is in the server before its first event, so the two may still have been there at once.
    const bool sent_later = found->finished < trace.seen.sent_at || trace.plan.pipelined();
    return {sent_later ? RuleIds{"CTX-2"} : RuleIds{"CTX-1", "CTX-2"}};
  }
  // A request of an earlier case is no example that can be replayed. Two suspects make it wait for a better
  // one.
  return {owner.contains("-r") ? RuleIds{"CTX-2", "CTX-1"} : RuleIds{"CTX-1"}};
}

bool judge_surroundings(const RequestTraces& traces, const RequestTrace& trace, const Run& run,
                        const Event& event, bool remembered) {
  // Open: the context may be gone by the time of its close tasks.
  const bool closing = run.stage() == Stage::kClose;
  const auto& id = trace.call.id;
  const auto whose = [](const std::string& owner) {
    return owner.empty() ? std::string("none") : "that of " + excerpt(owner);
  };
  if (event.context != id && !(closing && event.context.empty())) {
    trace.accuse(blame_for(traces, trace, event.context),
                 fmt::format("in {}, the current context was {}", run.step->label(), whose(event.context)));
    return false;
  }
  if (event.state != (remembered ? id : "") && !(closing && event.state.empty())) {
    trace.accuse(blame_for(traces, trace, event.state),
                 fmt::format("in {}, the remembered state was {}", run.step->label(), whose(event.state)));
    return false;
  }
  return true;
}

void judge_context(const RequestTraces& traces, const RequestTrace& trace) {
  bool remembered = false;
  for (const auto& run : trace.runs) {
    if (run.leave == nullptr || !judge_surroundings(traces, trace, run, *run.enter, remembered)) {
      return;
    }
    remembered = remembered || run.remembered;
    if (!judge_surroundings(traces, trace, run, *run.leave, remembered)) {
      return;
    }
  }
}

void judge_thread(const RequestTrace& trace) {
  for (const auto& run : trace.runs) {
    const auto& first = trace.runs.front();
    for (const auto* event : {run.enter, run.leave}) {
      if (event != nullptr && thread_of(*event) != first.enter->thread) {
        trace.accuse({{"CTX-3"}},
                     fmt::format("{} began on thread {}, but {} was on {}", first.step->label(),
                                 excerpt(first.enter->thread), run.step->label(), excerpt(event->thread)));
        return;
      }
    }
  }
}

void judge_executors(const RequestTrace& one, const RequestTrace& other) {
  if (one.call.target != other.call.target ||
      !std::ranges::contains(one.runs, Stage::kExecutor, &Run::stage)) {
    return;
  }
  const auto own = one.plan.executors_of(*one.call.target);
  for (const auto* run : one.runs_of(Stage::kExecutor)) {
    // Skipping the queue means something only if the queue runs for another method.
    other.exercised("EXEC-5", other.call.options() && other.call.hit && !one.call.options() &&
                                  other.thrower(Stage::kWork) == nullptr &&
                                  other.sender(Stage::kWork) == nullptr);
    const auto again = std::ranges::find(other.runs, run->step, &Run::step);
    if (!std::ranges::contains(own, run->step) || again == other.runs.end()) {
      continue;
    }
    other.exercised("EXEC-6");
    if (instance_of(*run->enter) == again->enter->instance) {
      other.accuse({{"EXEC-6"}}, fmt::format("{} and {} ran the same instance of {}", one.call.id,
                                             other.call.id, run->step->label()));
      return;
    }
  }
}

void judge_pair(const RequestTrace& one, const RequestTrace& other, bool threads) {
  judge_executors(one, other);
  other.exercised("CTX-2", one.finished < other.began && !other.runs.empty() &&
                               std::ranges::any_of(one.runs, &Run::remembered));
  if (!overlap(one, other)) {
    return;
  }
  other.exercised("CTX-1");
  other.exercised("CTX-3", threads);
  if (threads && one.runs.front().enter->thread == other.runs.front().enter->thread) {
    other.accuse({{"CTX-3"}},
                 fmt::format("{} and {} were on one thread at the same time", one.call.id, other.call.id));
  }
}

}  // namespace

void judge_isolation(const RequestTraces& traces, bool threads) {
  // Requests further apart than this are neither concurrent nor each other's neighbours.
  constexpr std::ptrdiff_t kNeighbours = 60;
  for (std::ptrdiff_t nth = 0; nth < std::ssize(traces); ++nth) {
    const auto& trace = traces[nth];
    // With steps that overlap, it is unknown what each should have seen.
    if (!trace.steps_overlap()) judge_context(traces, trace);
    if (threads) {
      judge_thread(trace);
    }
    for (auto other = std::max<std::ptrdiff_t>(0, nth - kNeighbours);
         other < std::min(std::ssize(traces), nth + kNeighbours); ++other) {
      if (other != nth) judge_pair(trace, traces[other], threads);
    }
  }
}

}  // namespace eleventh::conformance::lifecycle
