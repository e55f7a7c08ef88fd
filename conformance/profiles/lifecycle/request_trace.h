#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "conformance/engine/outcome.h"
#include "conformance/profiles/lifecycle/drive.h"
#include "conformance/profiles/lifecycle/plan.h"

namespace eleventh::conformance::lifecycle {

// One execution of a step, with the effects of the actions that it really carried out.
struct Run {
  const Step* step = nullptr;
  const Event* enter = nullptr;
  // Null if it never returned.
  const Event* leave = nullptr;
  // The step had run before in this request.
  bool repeat = false;
  bool threw = false;
  // The status of what it threw.
  int status = 500;
  // Its first send, even if that threw: a response counts from the moment sending starts.
  const json::object* send = nullptr;
  std::string_view built;
  bool cancelled = false;
  // It got no further than its cancel.
  bool cut_at_cancel = false;
  bool remembered = false;
  Steps executors;
  Steps close_tasks;

  Stage stage() const { return step->stage; }
  bool stops() const { return threw || send != nullptr; }
};

using Runs = std::vector<const Run*>;

// Fills in the effects of the first `done` actions of `run.step`, and of the one that threw.
void apply_actions(const Plan& plan, Run& run, std::size_t done, bool threw);

// All that is known of one request. The judges read it, and write their findings to `outcome`.
// They follow what did happen, not what should have, so that one fault is not taken for many.
struct RequestTrace {
  // Throws NoJudgement if the request's events are not those of this app.
  RequestTrace(const Plan& its_plan, const Call& its_call, const ClientObservation& observation,
               const std::vector<const Event*>& events, Outcome& its_outcome);

  // The runs from stage `first` to stage `last`, in the order in which they began.
  Runs runs_of(Stage first, Stage last) const;
  Runs runs_of(Stage stage) const { return runs_of(stage, stage); }
  bool ran(const Step* step) const;
  // The first run, up to stage `last`, that sent or that threw. Null if none did.
  const Run* sender(Stage last) const;
  const Run* thrower(Stage last) const;
  bool finalizer_threw() const;
  bool steps_overlap() const;

  // The block whose error or after hooks are due. Open: if onRequest ends the request, it may be
  // the route's or the outermost.
  const Block* block_for(Stage stage) const;
  // Adds the rules that may be why a hook that was due did not run.
  void suspect_placement(const Step* hook, Blame& blame) const;
  // The blame for going on after a send: SENT-3 if the client held the send up, else `rule`.
  Blame ignored_send(std::string_view rule) const;

  void exercised(std::string_view rule, bool if_so = true) const;
  void accuse(Blame blame, const std::string& message) const;

  const Plan& plan;
  const Call& call;
  const ClientObservation& seen;
  Outcome& outcome;
  std::vector<Run> runs;
  // The positions in the trace of the request's first event and of its last.
  std::size_t began = 0;
  std::size_t finished = 0;
};

}  // namespace eleventh::conformance::lifecycle
