// What one user alone gets. It decides what "served" means, and how the rest of the experiment goes.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "loadgen/base/errors.h"
#include "loadgen/cap/experiment/procedures.h"
#include "loadgen/cap/judge/curve.h"
#include "loadgen/client/trial.h"

namespace eleventh::loadgen::cap {
namespace {

using enum Habit::Then;

// How long a lone stream is followed after its first data, to see its pace and whether it ends.
constexpr Duration kGlance = 600ms;
// More than socket buffers take off a server's hands when the reader is slow.
constexpr std::uint64_t kLargeDownload = 1'000'000;
// More events than this in a glance are too many to keep for each user, so they are read slowly too.
constexpr std::size_t kMostEventsInAGlance = 1000;
// A body that has come in so many pieces is followed as a stream, and not waited out.
constexpr std::size_t kPiecesOfAStream = 3;
// The first reply of a service is often slow, and any one may be quick by chance. So more are timed.
constexpr int kWarmUpReplies = 40;
constexpr int kMostWarmUpReplies = 400;
constexpr int kRepliesToKnowTheTime = 3;
constexpr Duration kLongestWarmUp = 1500ms;
// However busy the machine, one reply in so many finds a core at every step of its way.
constexpr std::size_t kRepliesForOneToEscape = 10;
// On a machine with a core to spare, threads wait for less than this share of the time.
constexpr double kNoticeableCoreWaits = 0.1;

Duration try_side_route(Experiment& experiment, Role role, std::string_view option) {
  const Visit& trial = experiment.crowd().send(role, {.then = kFinish});
  if (!experiment.wait(experiment.plan().timeout, [&] { return trial.gone.has_value(); })) {
    throw NoJudgement(fmt::format(
        "{} did not complete in {} with no load at all. It must be a short request that works; if "
        "the service is stuck already, restart it",
        option, to_text(experiment.plan().timeout)));
  }
  if (trial.failure) {
    throw NoJudgement(fmt::format("{} does not work: {}", option, describe_failure(*trial.failure)));
  }
  return *trial.completed - trial.started;
}

bool is_flood(const Visit& trial) {
  return trial.bytes > kLargeDownload || trial.deliveries.size() > kMostEventsInAGlance;
}

void follow_trial(Experiment& experiment, const Visit& trial) {
  const Plan& plan = experiment.plan();
  const Duration brief = std::min(plan.timeout, plan.patience);
  const auto answered = [&] { return trial.gone || trial.headers; };
  const auto has_data = [&] { return trial.gone || !trial.deliveries.empty(); };
  // A proxy that buffers is known by what reaches it meanwhile, which takes two looks.
  if (!experiment.wait(brief / 2, has_data)) {
    experiment.look(Moment::kAlone, 1);
    experiment.wait(brief / 2, has_data);
    // With a probe to rely on, there is no need to sit out a long poll.
    if (!plan.has_probe || plan.mode == Mode::kRepeat || plan.mode == Mode::kBurst) {
      experiment.wait(plan.timeout - brief, [&] { return trial.stream ? answered() : has_data(); });
    }
  }
  if (!trial.deliveries.empty() && plan.mode != Mode::kAbort) {
    const auto over = [&] {
      return trial.gone || (is_flood(trial) && !can_wedge(plan.mode) && plan.mode != Mode::kSweep);
    };
    experiment.wait(std::min(kGlance, brief), over);
    if (plan.mode == Mode::kSweep || (can_wedge(plan.mode) && !trial.stream)) {
      experiment.wait(trial.started + plan.timeout - experiment.now(), over);
    } else if (!trial.stream && plan.mode != Mode::kSlowRead) {
      experiment.wait(brief, [&] { return over() || trial.deliveries.size() >= kPiecesOfAStream; });
    }
  } else if (!trial.deliveries.empty()) {
    experiment.wait(kShortestTimedReply, [&] { return trial.gone.has_value(); });
  }
}

// The mode `repeat` takes a URL that fails, unless the failure looks like a slip in the request. A probe that
// works shows that a 401 or a 404 is meant.
bool is_meant_to_fail(const Plan& plan, const Observation& failure) {
  return plan.mode == Mode::kRepeat && failure.failure == Failure::kStatus && failure.measured &&
         (plan.has_probe || !is_request_wrong(failure));
}

Baseline baseline_of(const Plan& plan, const Visit& trial, Instant now) {
  Baseline baseline{
      .furthest = trial.progress(now), .status = trial.status, .bytes = trial.bytes, .stream = trial.stream};
  const bool large = is_flood(trial) && !can_wedge(plan.mode) && plan.mode != Mode::kSweep;
  if (trial.gone && !large) {
    baseline.took = *trial.gone - trial.asked;
    baseline.shape = baseline.took < kShortestTimedReply ? Shape::kQuickReply : Shape::kReply;
    baseline.furthest = kFirstDelivery;
    return baseline;
  }
  baseline.milestone = std::min(baseline.furthest, kFirstDelivery);
  if (baseline.milestone < kHeaders) {
    baseline.shape = Shape::kSilence;
    return baseline;
  }
  baseline.took = *trial.reached(baseline.milestone) - trial.started;
  if (large || (plan.mode == Mode::kSlowRead && !trial.stream)) {
    baseline.shape = Shape::kDownload;
    baseline.furthest = baseline.milestone;
  }
  return baseline;
}

void check_usable(const Plan& plan, const Visit& trial, const Baseline& baseline) {
  if (!trial.connected && !trial.gone) {
    throw NoJudgement("cannot connect: no answer");
  }
  if (plan.mode == Mode::kSweep && !baseline.whole_reply()) {
    throw NoJudgement(
        fmt::format("one request alone did not complete in {}; for a stream use stall, for a slow service "
                    "raise --timeout",
                    to_text(plan.timeout)));
  }
  if (baseline.shape == Shape::kSilence && (!plan.has_probe || plan.mode == Mode::kBurst)) {
    throw NoJudgement(
        fmt::format("one user alone got no response in {}, so waiting proves nothing. For a long poll give "
                    "--probe, for a slow service raise --timeout, and if it is stuck already, restart it",
                    to_text(plan.timeout)));
  }
}

// Whether more replies could still lift the mean of quick ones to where they are timed.
bool may_be_timed(const std::vector<Duration>& times, Duration mean) {
  if (times.empty() || mean >= kShortestTimedReply) {
    return false;
  }
  // The mean is of the later half. Times seldom scatter by more than their mean, and steady ones by far less.
  const auto [quickest, slowest] = std::ranges::minmax(times);
  const double error =
      to_seconds(std::min(mean, slowest - quickest)) / std::sqrt(static_cast<double>(times.size()) / 2);
  return mean + from_seconds(kBeyondChance * error) >= kShortestTimedReply;
}

// On a busy machine the mean of quick replies is mostly waits for a core. Some replies escape those, and
// Linux counts them.
bool were_held_up(std::vector<Duration> times, const CpuUse& cpu) {
  if (times.empty()) {
    return false;
  }
  std::ranges::sort(times);
  const Duration mean = std::reduce(times.begin(), times.end()) / std::ssize(times);
  return times[times.size() / kRepliesForOneToEscape] < kShortestTimedReply &&
         cpu.core_waits > kNoticeableCoreWaits && mean * (1 - cpu.core_waits) < kShortestTimedReply;
}

void warm_up(Experiment& experiment) {
  experiment.witness().cpu_use();
  Baseline& baseline = *experiment.record().baseline;
  std::vector<Duration> times;
  const Instant end = experiment.now() + kLongestWarmUp - baseline.took;
  const auto wants_more = [&](int replies) {
    if (replies < kRepliesToKnowTheTime && baseline.took < kLongestWarmUp) {
      return true;
    }
    return experiment.now() < end &&
           replies < (may_be_timed(times, baseline.took) ? kMostWarmUpReplies : kWarmUpReplies);
  };
  for (int reply = 0; wants_more(reply); ++reply) {
    Visit& visit = experiment.crowd().send(Role::kUser, {.then = kFinish});
    // Until a few have been timed, a reply may take as long as the trial might have.
    const Duration longest = reply < kRepliesToKnowTheTime ? experiment.plan().timeout
                                                           : experiment.plan().standstill(baseline.took);
    if (!experiment.wait(longest, [&] { return visit.gone.has_value(); }) || visit.failure) {
      if (!visit.gone) {
        break;  // It stays, as what the next test meets first.
      }
      continue;
    }
    // Each of the service's processes may be cold, so only the later half counts.
    times.push_back(*visit.gone - visit.asked);
    const std::ptrdiff_t counted = std::max(
        (std::ssize(times) + 1) / 2, std::min<std::ptrdiff_t>(std::ssize(times), kRepliesToKnowTheTime));
    baseline.took = std::accumulate(times.end() - counted, times.end(), Duration{}) / counted;
  }
  const bool quick =
      baseline.took < kShortestTimedReply || were_held_up(times, experiment.witness().cpu_use());
  baseline.shape = quick ? Shape::kQuickReply : Shape::kReply;
}

}  // namespace

void take_baseline(Experiment& experiment) {
  Record& record = experiment.record();
  const Plan& plan = record.plan;
  Crowd& crowd = experiment.crowd();
  if (plan.has_control) {
    record.control_took = try_side_route(experiment, Role::kControl, "--control");
  }
  if (plan.has_probe) {
    record.probe_took = try_side_route(experiment, Role::kProbe, "--probe");
  }
  experiment.look(Moment::kBefore, 0);

  // An abort reads slowly too, or a download could be in the socket's buffers before it is cancelled.
  Habit habit{.slow_reader = plan.mode == Mode::kSlowRead || plan.mode == Mode::kAbort};
  Visit& trial = crowd.send(Role::kUser, habit);
  follow_trial(experiment, trial);
  if (trial.failure) {
    if (!is_meant_to_fail(plan, *trial.failure)) {
      throw NoJudgement(describe_failure(*trial.failure));
    }
    habit.accepted_status = trial.status;
    trial.deliveries.push_back(std::exchange(trial.failure, std::nullopt)->at);
  }
  const Baseline baseline = baseline_of(plan, trial, experiment.now());
  // Only now, or a stream that ends during a slow look would be taken for a whole reply.
  experiment.look(Moment::kAlone, 1);
  check_usable(plan, trial, baseline);
  record.baseline = baseline;
  if (baseline.whole_reply()) {
    trial.deliveries = {*trial.gone};
    record.baseline->took = std::max(baseline.took, plan.earlier_took);
    habit.slow_reader = false;
    if (!can_wedge(plan.mode)) {
      warm_up(experiment);
    }
    habit.then = record.baseline->shape == Shape::kReply || plan.mode == Mode::kSweep ? kAskAgain : kIdle;
  } else if (baseline.shape == Shape::kDownload && !habit.slow_reader) {
    // Read at full speed, it ends and gives its slot back, which a cancelled one might not.
    habit.slow_reader = true;
    experiment.wait(plan.patience, [&] { return trial.gone.has_value(); });
    crowd.leave(trial);
  }
  crowd.set_habit(habit);
  crowd.adopt(trial);
}

}  // namespace eleventh::loadgen::cap
