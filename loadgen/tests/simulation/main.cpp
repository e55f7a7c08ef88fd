// Runs the real `check`, experiment and judge against generated services, and scores it on their known truth.
//
//   cap_simulation COUNT [FIRST_SEED]      so many services; with 1, it shows the experiment's progress
//   cap_simulation --each RUNS SEED...     each of these services so often, with other luck each time

#include <fmt/format.h>
#include <fmt/ostream.h>
#include <rapidcheck.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <ranges>
#include <span>
#include <vector>

#include "loadgen/cap/check.h"
#include "loadgen/cap/experiment/experiment.h"
#include "loadgen/tests/simulation/generators.h"
#include "loadgen/tests/simulation/service.h"

namespace eleventh::loadgen::simulation {
namespace {

using cap::Finding;
using cap::Pattern;

constexpr Duration kDeadline = 174s;
constexpr double kTolerance = 0.1;
constexpr double kMostInconclusive = 0.02;

enum Score : std::uint8_t {
  kRight,
  kInconclusive,
  kLeakOrDeadlock,  // A leak that no user can tell from a deadlock. The report gives the number of each.
  kWrongNumber,
  kWrongKind,
  kFalsePass,
  kFalseAlarm,
  kOvertime,
  kScores
};
constexpr std::array kScoreNames{"right",      "inconclusive", "leak or deadlock", "wrong number",
                                 "wrong kind", "false pass",   "false alarm",      "overtime"};

// There is nothing to see of a simulated service, so the verdict rests on the users alone.
class Narrator final : public cap::Witness {
 public:
  Narrator(const Client& client, bool aloud) : client_(&client), aloud_(aloud) {}

  void begin_look(cap::Moment /*moment*/, int /*users*/) override {}
  bool finish_look() override { return true; }
  cap::CpuUse cpu_use() override { return {}; }
  void tick(int /*users*/) override {}
  void say(std::string_view label, std::string_view text) override {
    if (aloud_) {
      fmt::print("{:7.2f} {:<14}{}\n", to_seconds(client_->now() - start_), label, text);
    }
  }

 private:
  const Client* client_;
  bool aloud_;
  Instant start_ = client_->now();
};

cap::Check check(const Model& model, bool aloud) {
  SimulatedService service(model);
  Narrator narrator(service, aloud);
  return cap::run_check({.max = model.max, .deadline = kDeadline}, true, [&](const cap::Plan& plan) {
    narrator.say("mode", std::to_string(static_cast<int>(plan.mode)));
    cap::Test test{.record = run_experiment(plan, service, narrator)};
    test.conclusion = conclude(test.record, judge(test.record), {});
    for (const cap::Phase& phase : test.record.phases) {
      narrator.say("phase",
                   fmt::format("{} with {} users, from {:.2f} to {:.2f}", static_cast<int>(phase.kind),
                               phase.users, to_seconds(phase.from - test.record.started),
                               to_seconds(phase.to - test.record.started)));
    }
    narrator.say("verdict",
                 fmt::format("{} {}", static_cast<int>(test.verdict().finding), test.verdict().reason));
    return test;
  });
}

Score score(const Model& model, const cap::Check& check) {
  const cap::Verdict& verdict = check.tests[check.decisive].verdict();
  if (check.tests.back().record.ended - check.tests.front().record.started > kDeadline) {
    return kOvertime;
  }
  if (verdict.finding == Finding::kInconclusive) {
    return kInconclusive;
  }
  if (!verdict.cap || model.fault == Fault::kNone) {
    return verdict.cap ? kFalseAlarm : (model.fault == Fault::kNone ? kRight : kFalsePass);
  }
  if ((verdict.pattern == Pattern::kRate) != (model.fault == Fault::kRateLimit)) {
    return kWrongKind;
  }
  if (model.fault == Fault::kRateLimit) {
    return kRight;
  }
  // A cap that is not a whole number may be rounded either way.
  const double truth = *model.cap();
  const double allowed = model.fault == Fault::kHeldSlot
                             ? 0
                             : std::max(kTolerance * truth, truth == std::floor(truth) ? 0 : 0.99);
  const auto is_near = [&](std::optional<int> found) { return found && std::abs(*found - truth) <= allowed; };
  if (is_near(verdict.cap)) {
    return kRight;
  }
  return model.fault == Fault::kLeak && is_near(verdict.or_leak_after) ? kLeakOrDeadlock : kWrongNumber;
}

using Totals = std::array<int, kScores>;

template <std::ranges::sized_range Seeds>
Totals run(const Seeds& seeds, std::uint64_t runs) {
  Totals totals{};
  const bool aloud = std::ranges::size(seeds) == 1 && runs == 1;
  for (const auto [seed, turn] : std::views::cartesian_product(seeds, std::views::iota(0UL, runs))) {
    Model model = any_model()(rc::Random(seed), rc::kNominalSize).value();
    model.seed += 2 * turn;  // Its parity chooses the status of a rate limit.
    const cap::Check found = check(model, aloud);
    const Score result = score(model, found);
    ++totals.at(result);
    if (const cap::Verdict& verdict = found.tests[found.decisive].verdict(); result != kRight || aloud) {
      fmt::print("{} {}: {}; found {} (pattern {}) {}\n", seed, kScoreNames.at(result), fmt::streamed(model),
                 verdict.cap.value_or(0), static_cast<int>(verdict.pattern), verdict.reason);
    }
  }
  for (const auto [total, name] : std::views::zip(totals, kScoreNames)) {
    fmt::print("{:>6} {}\n", total, name);
  }
  return totals;
}

int exit_status(const Totals& totals, double most_undecided) {
  const int count = std::ranges::fold_left(totals, 0, std::plus{});
  const int undecided = totals[kInconclusive] + totals[kLeakOrDeadlock];
  return totals[kRight] + undecided == count && undecided <= most_undecided * count ? 0 : 1;
}

}  // namespace
}  // namespace eleventh::loadgen::simulation

int main(int argc, char** argv) {
  using namespace eleventh::loadgen::simulation;
  const bool each = argc > 1 && std::string_view(argv[1]) == "--each";
  const auto numbers =
      std::span(argv, static_cast<std::size_t>(argc)) | std::views::drop(each ? 2 : 1) |
      std::views::transform([](const char* text) { return std::strtoul(text, nullptr, 10); }) |
      std::ranges::to<std::vector>();
  if (numbers.size() < (each ? 2U : 1U) || numbers[0] == 0) {
    fmt::print(stderr,
               "usage: cap_simulation COUNT [FIRST_SEED]\n       cap_simulation --each RUNS SEED...\n");
    return 2;
  }
  if (each) {
    // Services are picked out for being hard, so any number may be undecided. None may be judged wrongly.
    return exit_status(run(std::span(numbers).subspan(1), numbers[0]), 1);
  }
  const std::uint64_t first = numbers.size() > 1 ? numbers[1] : 0;
  return exit_status(run(std::views::iota(first, first + numbers[0]), 1), kMostInconclusive);
}
