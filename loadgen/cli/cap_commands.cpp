#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"
#include "loadgen/cli/outcome.h"
#include "loadgen/stall/wording.h"

namespace eleventh::loadgen {
namespace {

void check_attainable(const CapExpectations& expect, int max) {
  if (expect.cap >= max || expect.min_cap > max) {
    throw UsageError(fmt::format("that cap cannot be confirmed with at most {} users; raise --max", max));
  }
}

std::vector<Gate> judge_cap(const CapExpectations& expect, std::optional<int> cap, int reached) {
  const std::string found = cap ? std::to_string(*cap) : fmt::format("none up to {}", reached);
  std::vector<Gate> gates;
  if (expect.cap > 0) {
    gates.push_back({fmt::format("a cap of {}; found {}", expect.cap, found), cap == expect.cap});
  }
  if (expect.min_cap > 0) {
    gates.push_back({fmt::format("no cap below {}; found {}", expect.min_cap, found),
                     cap.value_or(reached) >= expect.min_cap});
  }
  return gates;
}

void ask_before_wedging(const StallOptions& options) {
  if (is_holding(options.mode) || options.request.url.is_loopback()) {
    return;
  }
  const std::string risk = fmt::format("--mode {} can wedge a faulty service on {} until it is restarted",
                                       name_of(options.mode), printable(options.request.url.host));
  if (isatty(STDIN_FILENO) != 1) {
    throw UsageError(risk + "; add --yes to go ahead");
  }
  (void)std::fputs((risk + ". Go ahead? [y/N] ").c_str(), stderr);
  std::array<char, 16> typed{};
  const char* line = std::fgets(typed.data(), typed.size(), stdin);
  if (const std::string answer = to_lower(trim(line != nullptr ? line : ""));
      answer != "y" && answer != "yes") {
    throw UsageError("nothing was sent");
  }
}

Outcome stall(const Arguments& arguments, Progress& progress) {
  const StallOptions& options = arguments.cap.stall;
  check_attainable(arguments.cap.expect, options.max);
  if (!arguments.cap.yes) {
    ask_before_wedging(options);
  }
  progress.line(
      fmt::format("{}: up to {} on {}", name_of(options.mode), options.max, options.request.url.masked()));
  const StallResult result = find_cap(options, progress);
  const ExitStatus found = result.cap ? kFinding : kPassed;
  return outcome_of(arguments, result, result.verdict == Verdict::kInconclusive ? kNoJudgement : found,
                    judge_cap(arguments.cap.expect, result.cap, result.reached));
}

Outcome sweep(const Arguments& arguments, Progress& progress) {
  const SweepOptions& options = arguments.cap.sweep;
  check_attainable(arguments.cap.expect, options.max);
  progress.line(fmt::format("sweep: up to {} on {}", options.max, options.request.url.masked()));
  const SweepResult result = sweep_load(options, progress);
  const bool judged = !result.interrupted && result.bottleneck != Bottleneck::kGenerator;
  return outcome_of(arguments, result, judged ? kPassed : kNoJudgement,
                    judge_cap(arguments.cap.expect, result.cap, options.max));
}

}  // namespace

Outcome run_cap_command(Arguments& arguments, const Scenario& scenario, Progress& progress) {
  Request request = *scenario.steps.front().request;
  request.body = request.url.websocket() ? scenario.steps.front().send : request.body;
  request.values = scenario.values;
  arguments.cap.stall.request = arguments.cap.sweep.request = request;
  return (arguments.command == "stall" ? stall : sweep)(arguments, progress);
}

}  // namespace eleventh::loadgen
