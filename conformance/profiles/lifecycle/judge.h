#pragma once

// The model, as pure functions of what was observed. Each accepts every open outcome. Those that
// return bool say whether their part was in order; what depends on that part is then not judged.

#include <vector>

#include "conformance/profiles/lifecycle/request_trace.h"

namespace eleventh::conformance::lifecycle {

// Only steps that belong to this request ran, one at a time, and each returned.
bool judge_steps(const RequestTrace& trace);
// onRequest, the before hooks, the route and the executors.
bool judge_stages(const RequestTrace& trace);
// The executors. If the request was `stopped`, the rest of the queue is not due.
bool judge_queue(const RequestTrace& trace, bool stopped);
bool judge_error_hooks(const RequestTrace& trace);
// The after hooks, onComplete and the close tasks.
void judge_finalizers(const RequestTrace& trace);
// The response. What the runtime puts in one is judged only if the stages were `in_order`.
void judge_wire(const RequestTrace& trace, bool in_order);
// What requests may not share: contexts, executors and, with `threads`, threads.
void judge_isolation(const std::vector<RequestTrace>& traces, bool threads);

// Hooks of one stage ran once each and in order, blaming `rule` across blocks and HOOK-6 within.
bool judge_hook_order(const RequestTrace& trace, const Runs& hooks, std::string_view rule);

// The trace that the model expects, beside the one observed.
void expected_vs_observed(const RequestTrace& trace, std::vector<Row>& rows);

}  // namespace eleventh::conformance::lifecycle
