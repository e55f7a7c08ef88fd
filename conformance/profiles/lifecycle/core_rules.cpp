#include "conformance/profiles/lifecycle/lifecycle.h"
#include "conformance/profiles/properties.h"

namespace eleventh::conformance {
namespace {

using enum Level;

std::vector<Rule> rules() {
  return {
      {"HOOK-1", kMust, "onRequest runs first and once for every request, whether or not a route matches.",
       "Request ids, logging and rate limits have to see all traffic, probes for missing pages included."},
      {"HOOK-2", kMust, "Before hooks run from the outermost block inward, once each.",
       "An inner check of permissions relies on the outer one that logged the user in."},
      {"HOOK-3", kMust,
       "The route's work follows the last before hook; then the executors; then the runtime sends, if "
       "nothing has.",
       "Work that starts early is unguarded, and a response that leaves early misses what the work built."},
      {"HOOK-4", kMust,
       "After hooks run from the innermost block outward, once each, after the send and any error hooks.",
       "They undo the before hooks in reverse, and the client should not wait for them."},
      {"HOOK-5", kMust, "onComplete runs once for every request, misses too, after the last after hook.",
       "It closes what onRequest opened, so counters of requests in flight return to zero."},
      {"HOOK-6", kShould,
       "Within a block, hooks of one kind run in registration order (after and error hooks too), wherever "
       "they stand among its routes.",
       "Moving a route up or down in a file should not take it out from under a guard."},
      {"HOOK-7", kShould,
       "A hook covers its own block and those nested in it. Another block with the same path is not covered.",
       "Public and private routes can then share a prefix."},
      {"HOOK-8", kShould,
       "A miss is a 404, or a 405 with `Allow` if only the method is wrong. It reaches the outermost block's "
       "error hooks alone, and no before hook.",
       "One place renders the page for a miss, and no login check runs for a page that does not exist."},
      {"SENT-1", kMust,
       "Once onRequest, a before hook, the route or an executor has sent, no later before hook, route work "
       "or executor runs.",
       "A hook that answers with the login page has refused the request, so its work must not happen."},
      {"SENT-2", kMust, "At most one final response reaches the wire, the first one sent.",
       "A second would be read as the answer to the next request on the connection."},
      {"SENT-3", kShould,
       "A response counts as sent from the moment sending starts, however slow the client is.",
       "Otherwise a client can get past a guard by reading its refusal slowly."},
      {"ERR-1", kMust,
       "An exception from onRequest, a before hook, the route, an executor or onCancel skips the remaining "
       "stages up to the send. If nothing was sent, error hooks then run from the innermost block outward: "
       "the innermost at least.",
       "A guard that fails has to fail closed, and the nearest handler knows best what went wrong."},
      {"ERR-2", kMust, "No error hook runs without an exception or a miss.",
       "Error hooks raise alarms and roll work back."},
      {"ERR-3", kShould, "Error hooks stop once one has sent, even if it then throws.",
       "The error has been dealt with, and an outer hook could only try to answer it again."},
      {"ERR-4", kShould, "An error hook that throws gives way to the next.",
       "A broken error page should not take the fallback down with it."},
      {"ERR-5", kShould,
       "If none sends, the runtime does: the body that a hook built, else a default that holds nothing of "
       "the exception. The status is the exception's own, else 500.",
       "The client must not be left waiting, and an exception's message may hold queries or secrets."},
      {"FIN-1", kMust,
       "After an exception at any stage, every after hook of the route and onComplete run, even in blocks "
       "whose before hooks never ran.",
       "They are the request's `finally`, and failures are when it matters."},
      {"FIN-2", kMust, "After an early send, every after hook of the route and onComplete run.",
       "Refused requests belong in the audit log too."},
      {"FIN-3", kMust,
       "When the client disconnects mid-request, every after hook of the route and onComplete run.",
       "Otherwise any client can make the server leak by hanging up."},
      {"FIN-4", kShould,
       "An exception in an after hook or onComplete stops none of the rest and changes nothing on the wire.",
       "A failing logger should neither undo a good response nor block other clean-up."},
      {"CLOSE-1", kMust, "Close tasks (`onClose`) run once each, newest first.",
       "What was acquired later may depend on what was acquired earlier."},
      {"CLOSE-2", kMust, "A close task that fails stops none of the rest.",
       "One file that will not close must not keep a connection out of the pool."},
      {"CLOSE-3", kShould, "Close tasks run after onComplete, on every path.",
       "Every hook can then still use the request's resources."},
      {"CTX-1", kMust,
       "The current context is this request's at every stage, across blocking, among concurrent requests.",
       "Code that asks who the user is must never get another user.", true},
      {"CTX-2", kMust,
       "Nothing of a request's context reaches a later request, on the same connection or after an abort.",
       "Behind a proxy, one connection carries the requests of many users.", true},
  };
}

}  // namespace

Profile core_profile() {
  Profile core{
      .name = "core",
      .summary =
          "Routes and hooks are registered in nested blocks. The order is: onRequest, before hooks, the "
          "route's work, executors, send; on an exception the error hooks; then always the after hooks, "
          "onComplete and the close tasks.",
      .rules = rules(),
      .open = {
          "A step sends, then throws: any leading part of the error hooks may run, or none.",
          "A second send may throw or be ignored.",
          "The client leaves: the stages left before the send may be skipped, and error hooks may run.",
          ("onRequest throws or sends: the error and after hooks are those of the route that would have "
           "matched, or the outermost block's alone."),
          "An error hook neither sends nor throws: the next may run, or the runtime may send.",
          "An error hook throws: the default response has the status of either exception.",
          "An after hook, onComplete or a close task throws: error hooks may hear of it.",
          "Whether a connection is kept, and whether pipelined requests are served.",
          "On a miss, the outermost block's after hooks may run.",
          "`OPTIONS` on a path that has only other methods: a 405, or an automatic 2xx.",
          ("Whether a target with escapes, dot segments or extra slashes matches a route. A malformed one "
           "may be refused with a 400 before any hook."),
          ("In a close task, there may no longer be a current context, and one that it registers need not "
           "run.")}};
  RuleIds judged{"CTX-3"};
  for (const auto& rule : core.rules) {
    if (rule.id != "SENT-3") {
      judged.push_back(rule.id);
    }
  }
  core.properties = {
      fast(lifecycle::property_of("lifecycle", judged, 3000, lifecycle::generate_core)),
      lifecycle::property_of("endurance", {"HOOK-2", "CTX-1"}, 4,
                             [] { return lifecycle::generate_endurance(/*executors=*/false); }),
      lifecycle::property_of("pipelining", {"SENT-2", "CTX-2"}, 80, lifecycle::generate_pipelined),
      {"targets", {"HOOK-1", "HOOK-2"}, 60, lifecycle::generate_targets, lifecycle::run_targets},
      lifecycle::property_of("slow-client", {"SENT-3"}, 6, lifecycle::generate_slow_client),
      lifecycle::property_of("large-sends", {"SENT-3"}, 24,
                             [] { return lifecycle::generate_large_sends(/*executors=*/false); })};
  return core;
}

}  // namespace eleventh::conformance
