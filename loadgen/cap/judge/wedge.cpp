// Services that stop: after so many requests, or at so many at one instant.

#include "loadgen/cap/judge/wedge.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "loadgen/cap/judge/parts.h"
#include "loadgen/cap/judge/refusals.h"

namespace eleventh::loadgen::cap {
namespace {

// A service that stops and comes back has to do so this often, each time after about as many requests.
constexpr std::size_t kBlocksOfALimit = 3;

bool completes(const Round& round) {
  return !round.stopped && round.deliveries > 0 && round.turned_away == 0;
}

// A round that stopped was a pause, or a stray error, if the next round of at least its size did not.
std::vector<const Round*> lasting_failures(const Record& record) {
  std::vector<const Round*> failures;
  for (auto round = record.rounds.begin(); round != record.rounds.end(); ++round) {
    const auto retry = std::find_if(round + 1, record.rounds.end(),
                                    [&](const Round& later) { return later.users >= round->users; });
    const bool alone = failures.empty();
    if (round->stopped && (retry == record.rounds.end() || retry->stopped || !alone)) {
      failures.push_back(&*round);
    }
  }
  return failures;
}

int largest_completed(const Record& record, int below) {
  int largest = 0;
  for (const Round& round : record.rounds) {
    largest = completes(round) && round.users < below ? std::max(largest, round.users) : largest;
  }
  return largest;
}

// A deadlock stops all of a number that has not been tried before. A leak stops any number, and lets as many
// of them through as there are slots left.
bool looks_like_leak(const Record& record, const Round& failed) {
  const Round* before = nullptr;
  for (const Round& round : record.rounds) {
    before = round.to <= failed.from ? &round : before;
  }
  if (before == nullptr || failed.users < largest_completed(record, record.plan.max + 1) +
                                              (failed.kind == Round::Kind::kSteady ? 1 : 0)) {
    return true;
  }
  // Requests that give up hand their slots back, which ends a deadlock.
  if (failed.turned_away > 0 && failed.unfinished == 0) {
    return true;
  }
  int served = 0;
  for (const Visit& visit : record.visits) {
    // An earlier wait was followed by a round that completed, so it was not for a slot that is lost.
    const bool just_before =
        visit.role == Role::kUser && visit.gone >= before->from && visit.gone <= failed.from;
    if (just_before &&
        (*visit.gone - visit.last_progress(failed.from) > record.plan.patience || timed_out(record, visit))) {
      return true;
    }
    served += visit.started >= before->to && visit.started < failed.to && visit.role == Role::kUser &&
                      !visit.deliveries.empty()
                  ? 1
                  : 0;
  }
  return served > 0;
}

// Whether a size that used to complete every time has come to fail every time.
bool loses_slots(const Record& record) {
  const int size = record.rounds.back().users;
  const auto fails = [&](const Round& round) { return round.users == size && round.stopped; };
  const auto completed = [&](const Round& round) { return round.users == size && completes(round); };
  return std::ranges::count_if(record.rounds, completed) >= kCompletionsOfTheCap &&
         std::ranges::all_of(record.rounds | std::views::reverse | std::views::take(kFailuresOfASize), fails);
}

}  // namespace

std::optional<Contradiction> find_contradiction(const Record& record) {
  for (const Round& round : record.rounds) {
    if (!round.stopped || round.kind != Round::Kind::kBurst) {
      continue;
    }
    const auto alike = [&](const Round& other) { return other.users == round.users; };
    const auto fails_too = [&](const Round& other) { return alike(other) && other.stopped; };
    const auto failures = std::ranges::count_if(record.rounds, fails_too);
    const int largest = largest_completed(record, record.plan.max + 1);
    if (failures >= kFailuresOfASize && failures == std::ranges::count_if(record.rounds, alike) &&
        largest >= 2 * round.users) {
      return Contradiction{.failed = round.users, .completed = largest};
    }
  }
  return std::nullopt;
}

bool judge_bursts(const Record& record, Verdict& verdict) {
  if (const auto sizes = find_contradiction(record)) {
    verdict.reason = fmt::format(
        "a burst of {} failed although one of {} completed, and did so each time, so the size is not what "
        "decides",
        sizes->failed, sizes->completed);
    return true;
  }
  const std::vector<const Round*> failures = lasting_failures(record);
  const Phase* recovery = record.last(Phase::Kind::kRecovery);
  if (failures.empty() || recovery == nullptr || recovery->from < failures.front()->to) {
    return false;
  }
  const bool recovers =
      record.first_served(Role::kUser, kFirstDelivery, recovery->from, recovery->to) != nullptr;
  if (recovers && failures.size() == 1) {
    return false;
  }
  const bool shrinks = loses_slots(record);
  const Round& failed =
      recovers && !shrinks ? *std::ranges::min(failures, {}, &Round::users) : *failures.front();
  const int largest = std::max(largest_completed(record, failed.users), 1);
  set_limit(verdict, Pattern::kBurst, largest,
            find_blocked(record, Role::kUser, kFirstDelivery, failed.from, failed.to));
  verdict.failed_size = failed.users;
  verdict.recovers = !shrinks && (recovers || verdict.aftermath == Aftermath::kServing);
  const bool stopped_for_good =
      !recovers && std::ranges::count(record.phases, Phase::Kind::kRecovery, &Phase::kind) == 1;
  if (!stopped_for_good || verdict.aftermath == Aftermath::kServing) {
    return true;
  }
  if (looks_like_leak(record, failed)) {
    verdict.pattern = Pattern::kLeak;
    verdict.cap = verdict.reached = verdict.completed;
  } else {
    verdict.or_leak_after = verdict.completed;
  }
  return true;
}

bool judge_leak(const Record& record, Verdict& verdict) {
  // A block that went away, and did not come back after as many requests again, was a pause.
  std::vector<const Phase*> blocks;
  int most_in_a_run = 0;  // From a recovery to the next block. A pause can only cut such a run short.
  int at_recovery = 0;
  bool stuck = false;
  for (const Phase& phase : record.phases) {
    if (phase.kind == Phase::Kind::kWatch) {
      blocks.clear();
    } else if (phase.kind == Phase::Kind::kBlock) {
      most_in_a_run = blocks.empty() ? 0 : std::max(most_in_a_run, phase.users - at_recovery);
      blocks.push_back(&phase);
    } else if (phase.kind == Phase::Kind::kRecovery) {
      const Milestone milestone = phase.role == Role::kProbe ? kFirstDelivery : record.baseline->milestone;
      stuck = record.first_served(phase.role, milestone, phase.from, phase.to) == nullptr;
      at_recovery = phase.users;
    }
  }
  if (blocks.empty() || (blocks.size() < kBlocksOfALimit && !stuck)) {
    verdict.reached = record.triggers;
    // The time ran out before a limit could be told from a pause. One that is known to have passed is no
    // leak.
    const bool unresolved = !blocks.empty() && verdict.aftermath != Aftermath::kServing;
    verdict.reason =
        unresolved ? "requests went unserved, and the time ran out before a leak could be told from a pause"
                   : "";
    return unresolved;
  }
  const Phase& first = *blocks.front();
  const Milestone milestone = first.role == Role::kProbe ? kFirstDelivery : record.baseline->milestone;
  set_limit(verdict, Pattern::kLeak, first.users,
            find_blocked(record, first.role, milestone, first.from, first.to));
  verdict.recovers = !stuck;
  if (!stuck) {
    verdict.cap = verdict.reached = most_in_a_run;
  }
  return true;
}

}  // namespace eleventh::loadgen::cap
