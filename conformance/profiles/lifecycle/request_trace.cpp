#include "conformance/profiles/lifecycle/request_trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace eleventh::conformance::lifecycle {
namespace {

void close_run(const Plan& plan, std::vector<Run>& runs, const Event& leave) {
  const auto run = std::find_if(runs.rbegin(), runs.rend(), [&](const Run& each) {
    return each.step->id == leave.name && each.leave == nullptr;
  });
  if (run == runs.rend()) {
    refuse("a step left that had not entered", leave.fields);
  }
  if (leave.done > run->step->actions().size()) {
    refuse("`done` is more than the step's actions", leave.fields);
  }
  run->leave = &leave;
  apply_actions(plan, *run, leave.done, leave.threw);
}

}  // namespace

void apply_actions(const Plan& plan, Run& run, std::size_t done, bool threw) {
  const auto& actions = run.step->actions();
  run.threw = threw;
  for (std::size_t nth = 0; nth < std::min(actions.size(), done + (threw ? 1 : 0)); ++nth) {
    const auto& act = actions[nth].as_object();
    const auto name = text_at(act, "do");
    if (name == "send") {
      run.send = run.send != nullptr ? run.send : &act;
    } else if (name == "cancel") {
      run.cancelled = true;
      run.cut_at_cancel = nth == done || (!threw && nth + 1 == done && done < actions.size());
    } else if (nth == done) {
      run.status = act.contains("status") ? number_at(act, "status") : 500;
    } else if (name == "build") {
      run.built = text_at(act, "body");
    } else if (name == "remember") {
      run.remembered = true;
    } else if (const auto* inner = plan.step_at(act, "step")) {
      (name == "on_close" ? run.close_tasks : run.executors).push_back(inner);
    }
  }
}

RequestTrace::RequestTrace(const Plan& its_plan, const Call& its_call, const ClientObservation& observation,
                           const std::vector<const Event*>& events, Outcome& its_outcome)
    : plan(its_plan), call(its_call), seen(observation), outcome(its_outcome) {
  if (events.empty()) return;
  began = events.front()->index;
  finished = events.back()->index;
  for (const auto* each : events) {
    const auto& event = *each;
    if (event.kind == "enter") {
      Run run;
      run.step = plan.find(event.name);
      if (run.step == nullptr) {
        refuse("the app has no step of this name", event.fields);
      }
      run.enter = &event;
      run.repeat = ran(run.step);
      runs.push_back(std::move(run));
    } else if (event.kind == "leave") {
      close_run(plan, runs, event);
    }
  }
}

Runs RequestTrace::runs_of(Stage first, Stage last) const {
  Runs found;
  for (const auto& run : runs) {
    if (run.stage() >= first && run.stage() <= last) {
      found.push_back(&run);
    }
  }
  return found;
}

bool RequestTrace::ran(const Step* step) const {
  return std::ranges::find(runs, step, &Run::step) != runs.end();
}

const Run* RequestTrace::sender(Stage last) const {
  const auto found =
      std::ranges::find_if(runs, [&](const Run& run) { return run.stage() <= last && run.send != nullptr; });
  return found == runs.end() ? nullptr : &*found;
}

const Run* RequestTrace::thrower(Stage last) const {
  const auto found =
      std::ranges::find_if(runs, [&](const Run& run) { return run.stage() <= last && run.threw; });
  return found == runs.end() ? nullptr : &*found;
}

bool RequestTrace::finalizer_threw() const {
  return std::ranges::any_of(runs_of(Stage::kAfter, Stage::kOnComplete), &Run::threw);
}

bool RequestTrace::steps_overlap() const {
  return std::ranges::adjacent_find(runs, [](const Run& first, const Run& second) {
           return first.leave == nullptr || first.leave->index > second.enter->index;
         }) != runs.end();
}

const Block* RequestTrace::block_for(Stage stage) const {
  const auto first = runs_of(Stage::kOnRequest);
  const bool before_matching =
      !first.empty() &&
      (first.front()->stops() || (seen.left_early && runs_of(Stage::kBefore, Stage::kWork).empty()));
  const bool inner_ran =
      std::ranges::any_of(runs_of(stage), [&](const Run* run) { return run->step->block != plan.root(); });
  return call.hit && (!before_matching || inner_ran) ? call.target->block : plan.root();
}

void RequestTrace::suspect_placement(const Step* hook, Blame& blame) const {
  const auto before = blame.suspects.size();
  if (call.options() && call.hit) {
    blame.suspects.emplace_back("EXEC-5");
  }
  const bool behind_a_route = std::ranges::any_of(plan.steps(), [&](const Step& step) {
    return step.stage == Stage::kWork && step.order < hook->order && hook->block->encloses(step.block);
  });
  if (hook->stage != Stage::kOnComplete && behind_a_route &&
      !std::ranges::contains(blame.suspects, "HOOK-6")) {
    blame.suspects.emplace_back("HOOK-6");
  }
  if (blame.suspects.size() > before || std::ranges::contains(blame.suspects, "HOOK-6")) {
    blame.level();
  }
}

Blame RequestTrace::ignored_send(std::string_view rule) const {
  const bool held_up = is_large(*sender(Stage::kError)->send) || seen.left_early;
  return {held_up ? RuleIds{"SENT-3"} : RuleIds{}, rule, "went on"};
}

void RequestTrace::exercised(std::string_view rule, bool if_so) const {
  if (if_so) {
    outcome.exercised.insert(rule);
  }
}

void RequestTrace::accuse(Blame blame, const std::string& message) const {
  // One response too many or too few puts all the later ones of a pipeline out of step.
  if (plan.pipelined() && blame.symptom == "response")
    blame = {{"SENT-2", "HOOK-3", "ERR-5", "HOOK-8", "HOOK-4", "FIN-4", "EXEC-4"}, {}, "response"};
  outcome.violations.push_back(
      {std::move(blame), fmt::format("{} ({} {}): {}", call.id, call.method, call.target_text(), message)});
}

}  // namespace eleventh::conformance::lifecycle
