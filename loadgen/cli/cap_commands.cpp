#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"
#include "loadgen/cap/evidence/database_source.h"
#include "loadgen/cap/evidence/linux_source.h"
#include "loadgen/cap/evidence/metrics_source.h"
#include "loadgen/cap/experiment/experiment.h"
#include "loadgen/cap/inspector.h"
#include "loadgen/cap/report/reports.h"
#include "loadgen/cap/report/wording.h"
#include "loadgen/cli/outcome.h"
#include "loadgen/client/network_client.h"

namespace eleventh::loadgen {
namespace {

using cap::Finding;
using cap::Plan;
using cap::Test;

constexpr Duration kDeadline = 60s;
constexpr Duration kDeadlineOfCheck = 175s;
// Of the deadline, this part is kept for judging and for writing the report, up to a second.
constexpr int kPartForTheReport = 20;
// Whether the server answers this at all, if only with a 404, shows whether it has a worker to spare.
constexpr const char* kPathThatDoesNotExist = "/eleventh-loadgen-control";

void check_attainable(const CapExpectations& expect, int max) {
  if (expect.cap >= max || expect.min_cap > max) {
    throw UsageError(fmt::format("that cap cannot be confirmed with at most {} users; raise --max", max));
  }
}

std::vector<Gate> judge_cap(const CapExpectations& expect, const cap::Verdict& verdict) {
  const std::string found =
      verdict.cap ? std::to_string(*verdict.cap) : fmt::format("none up to {}", verdict.reached);
  std::vector<Gate> gates;
  if (expect.cap > 0) {
    gates.push_back({fmt::format("a cap of {}; found {}", expect.cap, found), verdict.cap == expect.cap});
  }
  if (expect.min_cap > 0) {
    gates.push_back({fmt::format("no cap below {}; found {}", expect.min_cap, found),
                     verdict.cap.value_or(verdict.reached) >= expect.min_cap});
  }
  return gates;
}

// What is unclear further up takes nothing from the users who were shown to be served.
ExitStatus status_of(const CapExpectations& expect, const Test& test, ExitStatus if_found) {
  const cap::Verdict& verdict = test.verdict();
  if (verdict.finding != Finding::kInconclusive) {
    return verdict.cap ? if_found : kPassed;
  }
  const bool enough = expect.cap == 0 && expect.min_cap > 0 && verdict.reached >= expect.min_cap;
  return enough && test.record.ending != cap::Record::Ending::kInterrupted ? kPassed : kNoJudgement;
}

bool agrees_to(const std::string& risk) {
  if (isatty(STDIN_FILENO) != 1) {
    return false;
  }
  (void)std::fputs((risk + ". Go ahead? [y/N] ").c_str(), stderr);
  std::array<char, 16> typed{};
  const char* line = std::fgets(typed.data(), typed.size(), stdin);
  const std::string answer = to_lower(trim(line != nullptr ? line : ""));
  return answer == "y" || answer == "yes";
}

// Runs experiments on the service that the command line names.
class Tester {
 public:
  Tester(const CapArguments& arguments, const Scenario& scenario, Progress& progress)
      : arguments_(&arguments),
        progress_(&progress),
        scenarios_{scenario},
        subject_{.url = scenario.url.masked()} {
    scenarios_.push_back(
        build_side_scenario(scenario, arguments.control.empty() ? kPathThatDoesNotExist : arguments.control));
    subject_.control_url = arguments.control.empty() ? "" : scenarios_.back().url.masked();
    if (!arguments.probe.empty()) {
      scenarios_.push_back(build_side_scenario(scenario, arguments.probe));
    }
  }

  [[nodiscard]] const cap::Subject& subject() const { return subject_; }

  [[nodiscard]] Plan plan(Duration usual_deadline) const {
    const Scenario& scenario = scenarios_.front();
    const Duration deadline = arguments_->deadline.value_or(usual_deadline);
    Plan plan = arguments_->plan;
    plan.min_cap = arguments_->expect.min_cap;
    plan.deadline = deadline - std::min<Duration>(deadline / kPartForTheReport, 1s);
    plan.has_probe = !arguments_->probe.empty();
    plan.has_control = !arguments_->control.empty();
    plan.has_cookie = scenario.has_cookie();
    plan.http2 = scenario.http2;
    plan.credentials = static_cast<int>(scenario.values.size());
    return plan;
  }

  Test run(Plan plan) {
    progress_->line(fmt::format("{}: up to {} on {}", name_of(plan.mode), plan.max, subject_.url));
    const Instant start = Clock::now();
    try {
      NetworkClient client(scenarios_);
      if (sources_.empty()) {
        open_sources(client.server_address(cap::kUserScenario));
      }
      plan.deadline -= Clock::now() - start;
      cap::Inspector inspector(sources_, *progress_);
      Test test{.record = run_experiment(plan, client, inspector)};
      test.conclusion = conclude(test.record, judge(test.record), inspector.evidence());
      return test;
    } catch (const NoJudgement& obstacle) {
      return {
          {.plan = plan, .started = start, .ended = Clock::now(), .ending = cap::Record::Ending::kObstacle},
          {.verdict = {.reason = printable(obstacle.what())}}};
    }
  }

 private:
  void open_sources(const ServerAddress& address) {
    const Scenario& scenario = scenarios_.front();
    sources_.push_back(std::make_unique<cap::LinuxSource>(address.ip, address.port, arguments_->pid));
    if (!arguments_->database.empty()) {
      sources_.push_back(std::make_unique<cap::DatabaseSource>(arguments_->database));
    }
    if (!arguments_->metrics.empty()) {
      sources_.push_back(
          std::make_unique<cap::MetricsSource>(scenario.url.resolve(arguments_->metrics), scenario.trust));
    }
  }

  const CapArguments* arguments_;
  Progress* progress_;
  std::vector<Scenario> scenarios_;
  cap::Subject subject_;
  cap::Sources sources_;
};

std::string risk_of(const std::string& what, const Scenario& scenario) {
  return fmt::format("{} can wedge a faulty service on {} until it is restarted", what,
                     printable(scenario.url.host));
}

Outcome stall(const CapArguments& arguments, const Scenario& scenario, Tester& tester, bool wants_json) {
  if (const cap::Mode mode = arguments.plan.mode;
      can_wedge(mode) && !arguments.yes && !scenario.is_loopback()) {
    if (const std::string risk = risk_of(fmt::format("--mode {}", name_of(mode)), scenario);
        !agrees_to(risk)) {
      throw UsageError(isatty(STDIN_FILENO) == 1 ? "nothing was sent" : risk + "; add --yes to go ahead");
    }
  }
  const Test test = tester.run(tester.plan(kDeadline));
  return {stall_page(tester.subject(), test),
          wants_json ? stall_json(tester.subject(), test) : boost::json::object(),
          status_of(arguments.expect, test, kFinding), judge_cap(arguments.expect, test.verdict())};
}

Outcome check(const CapArguments& arguments, const Scenario& scenario, Tester& tester, bool wants_json) {
  const bool may_wedge = arguments.yes || scenario.is_loopback() ||
                         agrees_to(risk_of("Trying for leaks and deadlocks", scenario));
  const cap::Check found =
      run_check(tester.plan(kDeadlineOfCheck), may_wedge, [&](const Plan& plan) { return tester.run(plan); });
  const Test& test = found.tests[found.decisive];
  return {check_page(tester.subject(), found),
          wants_json ? check_json(tester.subject(), found) : boost::json::object(),
          status_of(arguments.expect, test, kFinding), judge_cap(arguments.expect, test.verdict())};
}

Outcome sweep(const CapArguments& arguments, Tester& tester) {
  Plan plan = tester.plan(kDeadline);
  plan.mode = cap::Mode::kSweep;
  plan.step = arguments.sweep_step;
  const Test test = tester.run(plan);
  if (!test.record.baseline || test.record.ending == cap::Record::Ending::kObstacle) {
    throw NoJudgement(test.verdict().reason);
  }
  return {sweep_page(tester.subject(), test), sweep_json(tester.subject(), test),
          status_of(arguments.expect, test, kPassed), judge_cap(arguments.expect, test.verdict())};
}

}  // namespace

Outcome run_cap_command(Arguments& arguments, const Scenario& scenario, Progress& progress) {
  check_attainable(arguments.cap.expect, arguments.cap.plan.max);
  Tester tester(arguments.cap, scenario, progress);
  if (arguments.command == "sweep") {
    return sweep(arguments.cap, tester);
  }
  return (arguments.command == "check" ? check : stall)(arguments.cap, scenario, tester,
                                                        !arguments.json_path.empty());
}

}  // namespace eleventh::loadgen
