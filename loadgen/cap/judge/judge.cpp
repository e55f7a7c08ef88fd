#include <fmt/format.h>

#include <algorithm>

#include "loadgen/base/text.h"
#include "loadgen/cap/judge/admission.h"
#include "loadgen/cap/judge/curve.h"
#include "loadgen/cap/judge/parts.h"
#include "loadgen/cap/judge/refusals.h"
#include "loadgen/cap/judge/rounds.h"
#include "loadgen/cap/judge/turnover.h"

namespace eleventh::loadgen::cap {
namespace {

// An answer waited among the users if it took this many times as long as with no load, and most of a reply's
// time.
constexpr int kQueuedControlFactor = 3;
constexpr Duration kShortestQueue = 20ms;

int count_completed(const Record& record) {
  const Phase* aftermath = record.last(Phase::Kind::kAftermath);
  std::size_t count = 0;
  for (const Visit& visit : record.visits) {
    if (visit.role == Role::kUser && (aftermath == nullptr || visit.started < aftermath->from)) {
      count += record.baseline->whole_reply() ? visit.deliveries.size() : (visit.completed ? 1 : 0);
    }
  }
  return static_cast<int>(count);
}

bool judge_rate(const Record& record, Verdict& verdict) {
  const Phase* phase = record.last(Phase::Kind::kRefusals);
  const std::optional<RateLimit> limit =
      phase != nullptr ? find_rate_limit(record, phase->from, phase->to) : std::nullopt;
  if (!limit || verdict.aftermath == Aftermath::kCrashed) {
    return false;
  }
  set_limit(verdict, Pattern::kRate, limit->burst,
            find_blocked(record, Role::kUser, record.baseline->milestone, phase->from, phase->to));
  verdict.per_second = limit->per_second;
  return true;
}

// HTTP 429 is a rate limit or a quota, unless it was shown to depend on how many are being served.
void recognise_quota(Verdict& verdict) {
  const bool counted = (verdict.pattern == Pattern::kHeld && verdict.recovers == true) ||
                       (verdict.pattern == Pattern::kQueue && !verdict.estimate && verdict.doubt.empty());
  if (verdict.blocked && verdict.blocked->visit.status == kTooManyRequests && !counted) {
    verdict.pattern = Pattern::kRate;
    verdict.aftermath = Aftermath::kUnknown;
  }
}

Aftermath judge_aftermath(const Record& record) {
  const Phase* phase = record.last(Phase::Kind::kAftermath);
  if (phase == nullptr) {
    return Aftermath::kUnknown;
  }
  const Milestone milestone = phase->role == Role::kProbe ? kFirstDelivery : record.baseline->milestone;
  if (record.first_served(phase->role, milestone, phase->from, phase->to) != nullptr) {
    return Aftermath::kServing;
  }
  const auto failed = std::find_if(record.visits.rbegin(), record.visits.rend(), [&](const Visit& visit) {
    return visit.failure && visit.started >= phase->from;
  });
  if (failed != record.visits.rend() && failed->failure->failure == Failure::kConnect) {
    return Aftermath::kCrashed;
  }
  const bool had_time = phase->to - phase->from >= std::min(record.plan.recovery, record.plan.patience);
  return had_time ? Aftermath::kWedged : Aftermath::kUnknown;
}

std::optional<ControlAnswer> judge_control(const Record& record, const Verdict& verdict) {
  const auto asked = std::find_if(record.visits.rbegin(), record.visits.rend(),
                                  [](const Visit& visit) { return visit.role == Role::kControl; });
  if (asked == record.visits.rend() || asked->user <= (record.plan.has_control ? 1 : 0)) {
    return std::nullopt;
  }
  // The path that stands in for a control route does not exist, so any answer but the users' own will do.
  const bool refused_alike =
      verdict.blocked && verdict.blocked->visit.failure && verdict.blocked->visit.status == asked->status;
  const std::optional<Instant> answer =
      record.plan.has_control ? asked->completed : (refused_alike ? std::nullopt : asked->headers);
  ControlAnswer control{.status = asked->status,
                        .took = answer.value_or(asked->gone.value_or(record.ended)) - asked->started};
  const Duration usual = kQueuedControlFactor * record.control_took + kShortestQueue;
  if (answer && verdict.estimate) {
    control.queued = control.took > usual + verdict.estimate->alone / 2;
  } else if (answer && control.took > usual + record.plan.late(0s)) {
    control.queued = count_admitted(record, record.baseline->milestone, asked->started, *answer) > 0;
  }
  control.answered = answer && !control.queued;
  return control;
}

std::string why_no_pass(const Record& record, const Verdict& verdict) {
  const Phase* watch = record.last(Phase::Kind::kWatch);
  const Flow flow = watch != nullptr ? assess_flow(record, watch->from, watch->to) : Flow{};
  if (!flow.quiet_for_all() && !flow.reaches_all()) {
    return fmt::format(
        "all {} users were answered, but only {} got more. If each should, that is the cap; give --probe to "
        "be "
        "sure, or --expect with what each should get",
        watch->users, flow.flowing > 0 ? flow.flowing : flow.silent - flow.behind);
  }
  if (watch != nullptr && flow.cut_off > kStrayShare * watch->users) {
    return fmt::format("{} of {} streams were served and then broke off", flow.cut_off, watch->users);
  }
  if (watch != nullptr && were_refused(record, watch->users, watch->to)) {
    return fmt::format(
        "all {} users were served in the end, but many were refused first, as by a rate limit; raise --max",
        watch->users);
  }
  if (watch != nullptr && share_queued(record, watch->users, watch->from, watch->to) > 1 - kOnPaceShare) {
    return fmt::format(
        "with {} users, streams started later than with few, as if they waited for others to end; raise "
        "--max "
        "to count the cap",
        watch->users);
  }
  if (!record.rounds.empty() && record.rounds.back().in_step && !reaches_all(record.rounds.back())) {
    return fmt::format("the streams get each event together, but the last one reached only {} of {} users",
                       record.rounds.back().heard_last, record.rounds.back().users);
  }
  if (const std::optional<Curve> curve = fit_curve(record, record.plan.max); curve && !curve->keeps_pace) {
    return fmt::format(
        "about {:.0f} of {} users seemed to be served at once, but the times scatter too widely to be sure "
        "within the deadline; raise --deadline",
        curve->served, curve->largest);
  }
  return fmt::format(
      "the deadline came when {} of {} had been shown to be served; raise --deadline, or lower --max",
      verdict.reached, count_of(static_cast<unsigned>(record.plan.max), "user"));
}

void judge_pass(const Record& record, Verdict& verdict) {
  const Plan& plan = record.plan;
  if (plan.mode == Mode::kBurst) {
    for (const Round& round : record.rounds) {
      verdict.reached = round.stopped ? verdict.reached : std::max(verdict.reached, round.users);
    }
    verdict.reached = std::max(verdict.reached, 1);
  } else if (!can_wedge(plan.mode)) {
    verdict.reached = most_served_well(record);
  }
  if (verdict.aftermath == Aftermath::kCrashed || verdict.aftermath == Aftermath::kWedged) {
    verdict.reason = "no limit showed, but after the test the service served nobody";
    verdict.reached = 0;
  } else if (verdict.reached < plan.max && (!can_wedge(plan.mode) || verdict.reached < plan.min_cap)) {
    verdict.reason = why_no_pass(record, verdict);
  } else if (verdict.reached < plan.max && verdict.aftermath != Aftermath::kServing) {
    verdict.reason = "the deadline came before the service was seen to serve again; raise --deadline";
  } else {
    verdict.finding = Finding::kNoLimit;
    const Phase* watch = record.last(Phase::Kind::kWatch);
    verdict.quiet =
        !can_wedge(plan.mode) && watch != nullptr && assess_flow(record, watch->from, watch->to).flowing == 0;
    if (verdict.reached < plan.max) {
      verdict.notes.push_back(
          record.ending == Record::Ending::kDeadline
              ? fmt::format("The deadline ended the test at {} of {}.", verdict.reached, plan.max)
              : "Requests often had to wait but were always served: the server notices a departed client "
                "late, "
                "and then frees its slot. The test stopped there.");
    }
  }
}

void note_strays(const Record& record, Verdict& verdict) {
  const auto failures = std::ranges::count_if(
      record.visits, [](const Visit& visit) { return visit.role == Role::kUser && visit.failure; });
  if (failures > 0) {
    verdict.notes.push_back(
        fmt::format("{} of the requests got an error, but later ones were served.", failures));
  }
  if (record.last(Phase::Kind::kBlock) != nullptr || std::ranges::any_of(record.rounds, &Round::stopped)) {
    verdict.notes.emplace_back(
        "Some requests went unserved for a while, but more were served after that, so it was a pause.");
  }
}

bool find_limit(const Record& record, Verdict& verdict) {
  if (record.plan.mode == Mode::kAbort || record.plan.mode == Mode::kRepeat) {
    return judge_rate(record, verdict) || judge_leak(record, verdict);
  }
  return judge_rate(record, verdict) || judge_bursts(record, verdict) || judge_block(record, verdict) ||
         judge_pace(record, verdict);
}

}  // namespace

Verdict judge(const Record& record) {
  Verdict verdict;
  if (!record.baseline || record.ending == Record::Ending::kObstacle) {
    verdict.reason = record.obstacle;
    return verdict;
  }
  if (record.ending == Record::Ending::kInterrupted) {
    verdict.reason = "interrupted before the evidence was complete";
    verdict.reached = can_wedge(record.plan.mode) ? record.triggers : most_served_well(record);
    return verdict;
  }
  verdict.completed = count_completed(record);
  verdict.aftermath = judge_aftermath(record);
  if (!find_limit(record, verdict)) {
    judge_pass(record, verdict);
  }
  if (verdict.finding == Finding::kNoLimit) {
    note_strays(record, verdict);
  }
  if (verdict.cap) {
    recognise_quota(verdict);
    verdict.control = judge_control(record, verdict);
    if (verdict.pattern == Pattern::kQueue && verdict.aftermath != Aftermath::kUnknown) {
      verdict.recovers = verdict.aftermath == Aftermath::kServing;
    }
  }
  return verdict;
}

}  // namespace eleventh::loadgen::cap
