#include <fmt/format.h>

#include <algorithm>

#include "conformance/base/text.h"
#include "conformance/profiles/lifecycle/judge.h"

namespace eleventh::conformance::lifecycle {
namespace {

using Stories = std::vector<Story>;

bool overlap(const Story& one, const Story& other) {
  return !one.runs.empty() && !other.runs.empty() && one.runs.back().leave != nullptr &&
         other.runs.back().leave != nullptr &&
         one.runs.front().enter->index < other.runs.back().leave->index &&
         other.runs.front().enter->index < one.runs.back().leave->index;
}

// CTX-2 if `owner` is a request that was over before `story` began, else CTX-1.
Blame blame_for(const Stories& stories, const Story& story, const std::string& owner) {
  const auto found =
      std::ranges::find_if(stories, [&](const Story& other) { return other.call.id == owner; });
  if (found != stories.end()) {
    return {{found->finished < story.began ? "CTX-2" : "CTX-1"}};
  }
  // A request of an earlier case is no example that can be replayed. Two suspects make it wait for a better
  // one.
  return {owner.find("-r") != std::string::npos ? RuleIds{"CTX-2", "CTX-1"} : RuleIds{"CTX-1"}};
}

bool judge_sight(const Stories& stories, const Story& story, const Run& run, const Event& event,
                 bool remembered) {
  // Open: the context may be gone by the time of its close tasks.
  const bool closing = run.stage() == Stage::kClose;
  const auto& id = story.call.id;
  const auto whose = [](const std::string& owner) {
    return owner.empty() ? std::string("none") : "that of " + excerpt(owner);
  };
  if (event.context != id && !(closing && event.context.empty())) {
    story.accuse(blame_for(stories, story, event.context),
                 fmt::format("in {}, the current context was {}", run.step->label(), whose(event.context)));
    return false;
  }
  if (event.state != (remembered ? id : "") && !(closing && event.state.empty())) {
    story.accuse(blame_for(stories, story, event.state),
                 fmt::format("in {}, the remembered state was {}", run.step->label(), whose(event.state)));
    return false;
  }
  return true;
}

void judge_context(const Stories& stories, const Story& story) {
  bool remembered = false;
  for (const auto& run : story.runs) {
    if (run.leave == nullptr || !judge_sight(stories, story, run, *run.enter, remembered)) {
      return;
    }
    remembered = remembered || run.remembered;
    if (!judge_sight(stories, story, run, *run.leave, remembered)) {
      return;
    }
  }
}

void judge_thread(const Story& story) {
  for (const auto& run : story.runs) {
    const auto& first = story.runs.front();
    for (const auto* event : {run.enter, run.leave}) {
      if (event != nullptr && thread_of(*event) != first.enter->thread) {
        story.accuse({{"CTX-3"}},
                     fmt::format("{} began on thread {}, but {} was on {}", first.step->label(),
                                 excerpt(first.enter->thread), run.step->label(), excerpt(event->thread)));
        return;
      }
    }
  }
}

void judge_executors(const Story& one, const Story& other) {
  if (one.call.target != other.call.target) {
    return;
  }
  const auto own = one.plan.executors_of(*one.call.target);
  for (const auto* run : one.runs_of(Stage::kExecutor)) {
    // Skipping the queue means something only if the queue runs for another method.
    other.exercised("EXEC-5", other.call.options() && other.call.hit && !one.call.options() &&
                                  other.thrower(Stage::kWork) == nullptr &&
                                  other.sender(Stage::kWork) == nullptr);
    const auto again = std::ranges::find(other.runs, run->step, &Run::step);
    if (std::ranges::count(own, run->step) == 0 || again == other.runs.end()) {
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

void judge_pair(const Story& one, const Story& other, bool threads) {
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

void judge_isolation(const Stories& stories, bool threads) {
  for (const auto& story : stories) {
    judge_context(stories, story);
    if (threads) {
      judge_thread(story);
    }
    for (const auto& other : stories) {
      if (&other != &story) {
        judge_pair(story, other, threads);
      }
    }
  }
}

}  // namespace eleventh::conformance::lifecycle
