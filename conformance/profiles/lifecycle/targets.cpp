// A case is {"spelling": N}, one of the ways to spell /a/w1. Whether it matches is open, but a route that
// runs has been guarded, and a request that is answered has been seen.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "conformance/engine/deployment.h"
#include "conformance/profiles/lifecycle/lifecycle.h"

namespace eleventh::conformance::lifecycle {
namespace {

// Without the first slash.
constexpr std::array<std::string_view, 20> kSpellings{
    "a/w1?x", "%61/w1",    "a/%77%31", "a%2Fw1",        "a/w1/", "a//w1",   "/a/w1",
    "a/./w1", "b/../a/w1", "a/w1;x=1", "A/W1",          "a/w1.", "a/w1%20", "a/%zz",
    "a/w1%",  "a/w1%00",   "a/%C3%A9", "b/%2e%2e/a/w1", "a/%FF", "a/w1?%zz"};

}  // namespace

Case generate_targets() { return {{"spelling", draw::between(1, kSpellings.size())}}; }

void run_targets(const Case& input, Trial& trial) {
  const auto target = kSpellings.at(count_at(input, "spelling", kSpellings.size()) - 1);
  const json::object block{
      {"kind", "block"}, {"path", "/a"}, {"items", array_of({hook("before", "b1"), route("w1")})}};
  Deployment deployment(trial, trial.without_absent_features(
                                   app_of({hook("on_request", "q1"), hook("on_complete", "z1"), block})));
  deployment.get("r1", target);
  const int status = deployment.read("r1").status;
  trial.note(fmt::format("GET /{} gets {}", target, deployment.read("r1").describe()));
  deployment.poll(Duration::zero());
  // A slow server may hand this app a request that was pipelined to the one before.
  const auto runs_of = [&](std::string_view id) {
    return std::ranges::count_if(deployment.events_of("r1"), [&](const Event* event) {
      return event->kind == "enter" && event->name == id;
    });
  };
  // What a server refuses or redirects by itself need not reach the app, nor its trace.
  const bool is_the_servers_own = status == 0 || status == 400 || status / 100 == 3;
  if (is_the_servers_own && deployment.events_of("r1").empty()) return;
  deployment.await("r1", "end");
  const auto require_once = [&](std::string_view feature, std::string_view id, const Blame& blame) {
    const auto runs = runs_of(id);
    trial.require(runs == 1 || trial.lacks(feature), blame,
                  fmt::format("for GET /{}, {} {} runs once", target, feature, id),
                  fmt::format("it runs {} times", runs));
  };
  if (is_the_servers_own && deployment.find("r1", "enter") == nullptr) return;
  require_once("on_request", "q1", {{"HOOK-1"}});
  if (runs_of("w1") > 0)
    require_once("before", "b1", {{"HOOK-2", "HOOK-3", "HOOK-7"}, {}, "order", "skipped"});
  require_once("on_complete", "z1", {{"HOOK-5", "FIN-1"}, {}, "skipped"});
}

}  // namespace eleventh::conformance::lifecycle
