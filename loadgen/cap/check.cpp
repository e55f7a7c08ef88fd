#include "loadgen/cap/check.h"

#include <algorithm>

namespace eleventh::loadgen::cap {
namespace {

// A smaller reply fits in the server's socket buffers, however slowly it is read.
constexpr std::uint64_t kSmallestSlowRead = 200'000;
// Each later mode gets at most this part of the time, and none is begun with less than the shortest.
constexpr int kPartForEachLaterMode = 8;
constexpr Duration kShortestTest = 1s;

std::vector<Mode> later_modes(const Test& hold) {
  const Record& record = hold.record;
  if (!record.baseline) {
    // A URL that fails is what `repeat` is for: the error path may lose a slot.
    const bool fails = !record.visits.empty() && record.visits.back().role == Role::kUser &&
                       record.visits.back().status >= 500;
    return fails ? std::vector{Mode::kRepeat} : std::vector<Mode>{};
  }
  switch (record.baseline->shape) {
    case Shape::kStream:
    case Shape::kDownload:
    case Shape::kSilence:
      return {Mode::kAbort};
    default:
      break;
  }
  std::vector<Mode> modes;
  if (record.baseline->bytes >= kSmallestSlowRead) {
    modes.push_back(Mode::kSlowRead);
  }
  // So many replies in `hold` would have shown a leak already.
  if (hold.verdict().completed < record.plan.max) {
    modes.push_back(Mode::kRepeat);
  }
  modes.push_back(Mode::kAbort);
  modes.push_back(Mode::kBurst);
  return modes;
}

// Quick replies on connections that close give `hold` nothing to hold, which leaves no doubt for the others.
bool had_nothing_to_hold(const Record& record) {
  return record.baseline && record.baseline->shape == Shape::kQuickReply &&
         record.ending == Record::Ending::kObstacle && record.visits.back().completed;
}

bool ends_check(const Test& test) {
  const Verdict& verdict = test.verdict();
  const bool found_limit = verdict.cap || !verdict.doubt.empty();
  return found_limit || test.record.ending == Record::Ending::kInterrupted ||
         verdict.aftermath == Aftermath::kWedged || verdict.aftermath == Aftermath::kCrashed;
}

}  // namespace

Check run_check(const Plan& plan, bool may_wedge, const std::function<Test(const Plan&)>& run_test) {
  Check check;
  Duration left = plan.deadline;
  const auto run = [&](Mode mode, Duration deadline) {
    Plan part = plan;
    part.mode = mode;
    part.deadline = deadline;
    part.extension = left - deadline;  // A limit ends the check, so no later mode needs that time.
    part.min_cap = mode == Mode::kHold ? plan.min_cap : 0;
    // Beyond the replies that `hold` counts, it got one more: to its failed trial, or in the aftermath.
    part.earlier_triggers = mode == Mode::kRepeat ? check.tests.front().verdict().completed + 1 : 0;
    if (!check.tests.empty() && check.tests.front().record.baseline) {
      part.earlier_took = check.tests.front().record.baseline->took;
    }
    const Record& record = check.tests.emplace_back(run_test(part)).record;
    left -= record.ended - record.started;
  };
  run(Mode::kHold, plan.deadline * 2 / 3);
  for (const Mode mode : later_modes(check.tests.front())) {
    if (ends_check(check.tests.back()) || left < kShortestTest) {
      break;
    }
    if (can_wedge(mode) && !may_wedge) {
      check.skipped.push_back(mode);
    } else {
      run(mode, std::min(left, std::max(plan.deadline / kPartForEachLaterMode, kShortestTest)));
    }
  }
  const Test& last = check.tests.back();
  if (ends_check(last) || had_nothing_to_hold(check.tests.front().record)) {
    check.decisive = check.tests.size() - 1;
  }
  return check;
}

}  // namespace eleventh::loadgen::cap
