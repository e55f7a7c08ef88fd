#include <fmt/format.h>

#include <algorithm>
#include <boost/json/array.hpp>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"
#include "loadgen/cli/gates.h"
#include "loadgen/cli/outcome.h"
#include "loadgen/cli/output.h"
#include "loadgen/report/json.h"
#include "loadgen/report/pages.h"

namespace eleventh::loadgen {
namespace {

Outcome run(const Arguments& arguments, const Scenario& scenario, Progress& progress) {
  progress.line(fmt::format("run: {} on {}", to_text(arguments.run.duration), scenario.url.masked()));
  const RunResult result = run_load(scenario, arguments.run, progress);
  if (!result.tally.has_success()) {
    return outcome_of(arguments, result, result.interrupted ? kNoJudgement : kFinding, {});
  }
  // A saturated generator can prove a server fast enough, but not too slow, and it cannot keep a plan.
  std::vector<Gate> gates = judge_run(arguments.expect, result);
  const bool passed = std::ranges::all_of(gates, &Gate::passed);
  const bool errors_passed = !arguments.expect.max_error_percent || gates.back().passed;
  const bool own_limit = result.tally.generator_saturated() && (result.rate > 0 || !passed) && errors_passed;
  const bool unproven = result.interrupted && !gates.empty();
  Outcome outcome =
      outcome_of(arguments, result, own_limit || unproven ? kNoJudgement : kPassed, std::move(gates));
  if (own_limit) {
    outcome.page.headline = "No judgement: the generator's CPU was the limit. " + outcome.page.headline;
    outcome.page.tone = Tone::kWarning;
  } else if (!passed && !unproven) {
    outcome.page.headline = "It missed a threshold. " + outcome.page.headline;
  }
  return outcome;
}

Outcome merge(const Arguments& arguments) {
  std::vector<RunResult> runs(arguments.files.size());
  std::ranges::transform(arguments.files, runs.begin(), read_run);
  const auto [first, last] = std::ranges::minmax_element(runs, {}, &RunResult::started_at);
  const double spread = last->started_at - first->started_at;
  const RunResult merged = merge_runs(std::move(runs));
  Outcome outcome = outcome_of(arguments, merged, merged.tally.has_success() ? kPassed : kFinding, {});
  if (spread > 1) {
    outcome.page.advice.push_back(
        {"note",
         fmt::format("The runs started up to {:.0f} s apart, so their loads did not fully add up. Give "
                     "each the same --start-at.",
                     spread)});
  }
  return outcome;
}

// Browsers add these to a request that they have made before, and they come along when it is pasted.
void note_conditional_request(const Scenario& scenario, Page& page) {
  const std::optional<Request>& request = scenario.steps.back().request;
  for (const char* name : {"If-None-Match", "If-Modified-Since"}) {
    if (const std::string* value = request ? request->header(to_lower(name)) : nullptr;
        value != nullptr && !value->empty()) {
      page.advice.push_back({"note", fmt::format("The request has {0}, so the server may answer 304 without "
                                                 "doing its work. To drop it, add -H '{0}:'.",
                                                 name)});
    }
  }
}

Outcome test_service(Arguments& arguments) {
  const Scenario scenario = build_scenario(arguments.request);
  Progress progress(arguments.quiet);
  Outcome outcome;
  try {
    outcome = arguments.command == "run" ? run(arguments, scenario, progress)
                                         : run_cap_command(arguments, scenario, progress);
  } catch (const NoJudgement& obstacle) {
    outcome.page = {.subject = arguments.command + ' ' + scenario.url.masked(),
                    .headline = fmt::format("No judgement: {}.", obstacle.what()),
                    .tone = Tone::kWarning};
    outcome.report = start_report(arguments.command, scenario.url.masked());
    outcome.report["error"] = printable(obstacle.what());
    outcome.status = kNoJudgement;
  }
  note_conditional_request(scenario, outcome.page);
  const bool text_hidden = arguments.json_path == "-" || arguments.html_path == "-";
  progress.line(text_hidden ? outcome.page.headline : "");
  return outcome;
}

void apply_gates(Outcome& outcome) {
  if (outcome.status == kNoJudgement || outcome.gates.empty()) {
    return;
  }
  outcome.status = std::ranges::all_of(outcome.gates, &Gate::passed) ? kPassed : kFinding;
  outcome.page.tone = outcome.status == kFinding ? Tone::kBad : outcome.page.tone;
  boost::json::array& listed = outcome.report["expectations"].emplace_array();
  for (const auto& [text, passed] : outcome.gates) {
    outcome.page.advice.push_back({passed ? "passed" : "FAILED", "expected " + text});
    listed.push_back(boost::json::object{{"expected", text}, {"passed", passed}});
  }
}

}  // namespace

ExitStatus run_command(Arguments arguments) {
  check_outputs(arguments);
  Outcome outcome;
  if (arguments.command == "compare") {
    Comparison comparison = compare_reports(arguments.files.at(0), arguments.files.at(1));
    outcome = {std::move(comparison.page), std::move(comparison.json)};
  } else {
    outcome = arguments.command == "merge" ? merge(arguments) : test_service(arguments);
  }
  apply_gates(outcome);
  publish(arguments, outcome.page, std::move(outcome.report));
  return outcome.status;
}

}  // namespace eleventh::loadgen
