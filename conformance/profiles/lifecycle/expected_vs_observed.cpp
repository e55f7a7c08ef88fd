#include <fmt/format.h>

#include <algorithm>

#include "conformance/base/text.h"
#include "conformance/profiles/lifecycle/judge.h"
#include "conformance/profiles/lifecycle/queue.h"

namespace eleventh::conformance::lifecycle {
namespace {

// Plays a request through as the rules describe it. On open points it does as the subject did,
// so that the two traces differ only where the subject is wrong.
class ExpectedTrace {
 public:
  explicit ExpectedTrace(const RequestTrace& trace)
      : trace_(trace), queue_(trace.plan.executors_of(*trace.call.target)) {
    play_stages();
    play_error_hooks();
    play_finalizers();
  }

  const std::vector<Run>& runs() const { return runs_; }

  std::string response() const {
    if (send_ != nullptr) {
      return fmt::format("{} {}", number_at(*send_, "status"), excerpt(text_at(*send_, "body")));
    }
    const auto body = built_.empty() ? "" : " " + excerpt(built_);
    if (status_ != 0) {
      return std::to_string(status_) + body;
    }
    const auto& call = trace_.call;
    return (call.hit           ? "the runtime's response"
            : call.astray      ? "404"
            : call.automatic() ? "405 or 2xx"
                               : "405 with Allow") +
           body;
  }

 private:
  bool stopped() const { return send_ != nullptr || status_ != 0; }
  Steps hooks(Stage stage) const { return trace_.plan.hooks(stage, trace_.block_for(stage)); }

  Run play(const Step* step) {
    Run run;
    run.step = step;
    const bool throws = step->has_action("throw");
    apply_actions(trace_.plan, run, step->actions().size() - (throws ? 1 : 0), throws);
    // Open: a second send may throw, and so cut the step short.
    const auto real = std::ranges::find(trace_.runs, step, &Run::step);
    if (real != trace_.runs.end() && real->threw && real->send != nullptr) {
      run = *real;
    }
    if (step->stage <= Stage::kError) {
      send_ = send_ != nullptr ? send_ : run.send;
      status_ = status_ == 0 && run.threw && step->stage != Stage::kError ? run.status : status_;
      built_ = run.threw ? "" : run.built.empty() ? built_ : run.built;
    }
    queue_.add(run.executors);
    close_tasks_.insert(close_tasks_.begin(), run.close_tasks.rbegin(), run.close_tasks.rend());
    return runs_.emplace_back(run);
  }

  void play_stages() {
    auto stages = hooks(Stage::kOnRequest);
    if (trace_.call.hit) {
      std::ranges::copy(trace_.plan.hooks(Stage::kBefore, trace_.call.target->block),
                        std::back_inserter(stages));
      stages.push_back(trace_.call.target);
    }
    for (const auto* step : stages) {
      if (!stopped()) {
        play(step);
      }
    }
    if (trace_.call.hit && !trace_.call.options()) {
      play_queue();
    }
  }

  void play_queue() {
    const auto real = trace_.runs_of(Stage::kExecutor);
    for (std::size_t nth = 0; !stopped() && queue_.front() != nullptr; ++nth) {
      const auto* next =
          nth < real.size() && queue_.may_run(real[nth]->step) ? real[nth]->step : queue_.front();
      queue_.take(next);
      if (play(next).cancelled) {
        const auto* on_cancel = trace_.plan.step_at(*next->spec, "on_cancel");
        if (on_cancel != nullptr && (!stopped() || trace_.ran(on_cancel))) {
          play(on_cancel);
        }
        return;
      }
    }
  }

  void play_error_hooks() {
    const bool sent_before = send_ != nullptr;
    if (status_ == 0 && trace_.call.hit && !trace_.seen.left_early) {
      return;
    }
    bool obliged = !sent_before && !trace_.seen.left_early && !trace_.call.automatic();
    for (const auto* hook : hooks(Stage::kError)) {
      if ((send_ != nullptr && !sent_before) || (!obliged && !trace_.ran(hook))) {
        return;
      }
      obliged = play(hook).threw && !sent_before;
    }
  }

  void play_finalizers() {
    for (const auto* hook : hooks(Stage::kAfter)) {
      if (trace_.call.hit || trace_.ran(hook)) {
        play(hook);
      }
    }
    for (const auto* hook : hooks(Stage::kOnComplete)) {
      play(hook);
    }
    for (const auto* task : Steps(close_tasks_)) {
      play(task);
    }
  }

  const RequestTrace& trace_;
  Queue queue_;
  std::vector<Run> runs_;
  Steps close_tasks_;
  const json::object* send_ = nullptr;
  int status_ = 0;
  std::string_view built_;
};

std::string describe(const Run& run) {
  return fmt::format("  {}{}{}{}", run.step->label(), run.cancelled ? ", cancels" : "",
                     run.send != nullptr ? ", sends" : "", run.threw ? ", throws" : "");
}

// What a step saw of a context that was not its request's.
std::string foreign_context(const RequestTrace& trace, const Run& run) {
  for (const auto* event : {run.enter, run.leave}) {
    if (event == nullptr) continue;
    if (event->context.empty() && run.stage() != Stage::kClose) return ", has no context";
    if (!event->context.empty() && event->context != trace.call.id)
      return ", has the context of " + event->context;
    if (!event->state.empty() && event->state != trace.call.id) return ", sees the state of " + event->state;
  }
  return "";
}

}  // namespace

void expected_vs_observed(const RequestTrace& trace, std::vector<Row>& rows) {
  const auto& call = trace.call;
  const auto title = fmt::format("{}: {} {}{}", call.id, call.method, call.target_text(),
                                 trace.plan.concurrent() ? " (concurrent)" : "");
  rows.push_back({title, title});
  const ExpectedTrace expected_trace(trace);
  auto due = expected_trace.runs().begin();
  const auto end = expected_trace.runs().end();
  for (const auto& run : trace.runs) {
    const auto match = std::ranges::find(due, end, run.step, &Run::step);
    for (; match != end && due != match; ++due) {
      rows.push_back({describe(*due), "", true});
    }
    const auto expected = match != end ? describe(*due++) : "";
    const auto observed = describe(run) + foreign_context(trace, run);
    rows.push_back({expected, observed, expected != observed});
  }
  for (; due != end; ++due) {
    rows.push_back({describe(*due), "", true});
  }
  if (trace.seen.left) {
    rows.push_back({"  (the client left)", "  (the client left)"});
  } else {
    const auto& violations = trace.outcome.violations;
    const bool late = std::ranges::any_of(violations, [&](const Violation& each) {
      return each.blame.symptom == kSentLate && each.message.starts_with(call.id + " ");
    });
    rows.push_back({"  => " + expected_trace.response() + (late ? ", ahead of the after hooks" : ""),
                    "  => " + trace.seen.response.describe() + (late ? ", behind them" : ""),
                    std::ranges::any_of(violations, [&](const Violation& each) {
                      return (each.blame.symptom == "response" || each.blame.symptom == kSentLate) &&
                             each.message.starts_with(call.id + " ");
                    })});
  }
}

}  // namespace eleventh::conformance::lifecycle
