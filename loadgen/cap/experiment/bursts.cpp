// Requests that all come at the same instant. A queue that keeps moving is no fault, however long it is, so a
// burst fails only if nothing completes for the patience, or on errors.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "loadgen/cap/experiment/procedures.h"
#include "loadgen/cap/judge/curve.h"
#include "loadgen/cap/judge/refusals.h"
#include "loadgen/cap/judge/rounds.h"
#include "loadgen/cap/judge/wedge.h"

namespace eleventh::loadgen::cap {
namespace {

// A deadlock cannot be undone, so common pool sizes are approached one at a time, while that is affordable.
constexpr int kLargestStepwiseBurst = 64;
constexpr Duration kTimeForSmallSteps = 15s;
// A burst over the cap completes by luck if the server starts on some requests only after others are done. So
// users connect ahead, a burst that took two turns is sent again, and the cap must complete several times.
constexpr Duration kShortestLead = 5ms;
constexpr Duration kLongestLead = 250ms;
constexpr int kBurstsRemembered = 4;
constexpr Duration kTimeForRepeats = 5s;
// The gap between the largest burst that completed and the smallest that did not is narrowed to this part.
constexpr int kNarrowedPart = 8;
constexpr int kRepliesToShowScatter = 8;

// A few replies whose times scatter may all have been quick by luck. This is the most that the mean may be.
Duration at_most(Experiment& experiment, Duration mean) {
  Duration quickest = mean;
  Duration slowest = mean;
  for (const Visit& visit : experiment.record().visits | std::views::take(kRepliesToShowScatter)) {
    if (visit.role == Role::kUser && !visit.deliveries.empty()) {
      quickest = std::min(quickest, visit.deliveries.front() - visit.asked);
      slowest = std::max(slowest, visit.deliveries.front() - visit.asked);
    }
  }
  const auto replies = static_cast<double>(std::max<std::size_t>(experiment.crowd().deliveries(), 1));
  return mean +
         from_seconds(kBeyondChance * to_seconds(std::min(mean, slowest - quickest)) / std::sqrt(replies));
}

// Requests that take turns, at a CPU or for several queries, all finish late together. So the silence that
// the largest good burst had is allowed for, in proportion.
Duration allowed_silence(Experiment& experiment, int users) {
  const Record& record = experiment.record();
  const Duration usual = record.baseline->whole_reply() ? known_pace(experiment) : 0s;
  const Round* largest = nullptr;
  Duration slowest_alone = record.baseline->took;
  for (const Round& round : record.rounds) {
    if (!round.stopped && round.kind != Round::Kind::kSteady &&
        (largest == nullptr || round.users >= largest->users)) {
      largest = &round;
    }
    slowest_alone =
        round.stopped || round.users > 1 ? slowest_alone : std::max(slowest_alone, round.cycles.max);
  }
  return std::max(record.plan.limit(slowest_alone),
                  record.plan.standstill(at_most(experiment, std::max(record.baseline->took, usual)))) +
         (largest == nullptr ? 0s : largest->longest_silence * users / largest->users);
}

// A server that takes up new connections slowly has spread the last bursts out, and needs that long for each.
Duration lead_for(const Record& record, int users) {
  Duration lost{};
  for (const Round& round : record.rounds | std::views::reverse | std::views::take(kBurstsRemembered)) {
    lost = round.finishes.empty()
               ? lost
               : std::max(lost, from_seconds(round.finishes.front() - round.finishes.back()));
  }
  return std::clamp<Duration>(record.plan.mode == Mode::kBurst ? (users + 1) * lost : 0s, kShortestLead,
                              kLongestLead);
}

bool serves_again(Experiment& experiment) {
  const Instant from = experiment.now();
  experiment.crowd().leave_all();
  const bool served =
      experiment.get_served(Role::kUser, experiment.plan().recovery + 2 * experiment.baseline().took);
  experiment.add_phase(Phase::Kind::kRecovery, from, 1);
  experiment.crowd().leave_all();
  return served;
}

int largest_unstopped(const Record& record, int below) {
  int largest = 1;
  for (const Round& round : record.rounds) {
    largest = !round.stopped && round.users < below ? std::max(largest, round.users) : largest;
  }
  return largest;
}

bool fails(Experiment& experiment, int users) {
  return send_wave(experiment, users, Round::Kind::kBurst).stopped;
}

// The largest size below `failed` that completes every time. Empty if the service has stopped serving.
std::optional<int> settle_cap(Experiment& experiment, int failed) {
  const Record& record = experiment.record();
  int completed = largest_unstopped(record, failed);
  for (int completions = 0; completions < kCompletionsOfTheCap && failed > 1;) {
    if (record.rounds.back().stopped && !serves_again(experiment)) {
      return std::nullopt;
    }
    const bool narrow = failed - completed <= std::max(completed / kNarrowedPart, 1);
    const int size = narrow ? completed : (completed + failed) / 2;
    if (fails(experiment, size)) {
      failed = size;
      completed = largest_unstopped(record, failed);
      completions = 0;
    } else {
      completions += narrow ? 1 : 0;
      completed = size;
    }
  }
  return completed;
}

}  // namespace

const Round& send_wave(Experiment& experiment, int users, Round::Kind kind) {
  Record& record = experiment.record();
  Crowd& crowd = experiment.crowd();
  crowd.resize(0);
  experiment.wait(allowed_silence(experiment, users), [&] { return crowd.retiring() == 0; });
  crowd.leave_all();
  const std::size_t first_visit = record.visits.size();
  const Habit usual = crowd.habit();
  Habit habit = usual;
  habit.then = experiment.baseline().whole_reply() ? Habit::Then::kFinish : Habit::Then::kHangUp;
  habit.withheld = true;
  crowd.set_habit(habit);
  const Instant opened = experiment.now();
  crowd.resize(users);
  experiment.wait(
      record.plan.limit(record.baseline->took),
      [&] { return crowd.count([](const Visit& visit) { return !visit.ready; }) == 0; }, 1ms);
  experiment.pause(opened + lead_for(record, users) - experiment.now());

  experiment.witness().cpu_use();
  Round round{.kind = kind, .role = crowd.role(), .users = users, .from = experiment.now()};
  crowd.release_all();
  const Duration allowed = allowed_silence(experiment, users);
  for (int waiting = crowd.size(); waiting > 0; waiting = crowd.size()) {
    const auto moves = [&] { return crowd.size() < waiting; };
    if (!experiment.wait(allowed / 2, moves)) {
      experiment.ask_control();
      experiment.look(Moment::kLoaded, users);
      if (!experiment.wait(allowed / 2, moves)) {
        experiment.await_control();
        break;
      }
    }
  }
  round.to = experiment.now();
  round.cpu = experiment.witness().cpu_use();
  crowd.set_habit(usual);
  return record.rounds.emplace_back(sum_up(record, round, record.baseline->took, first_visit));
}

bool confirm_stop(Experiment& experiment, int users) {
  const Record& record = experiment.record();
  experiment.witness().say(fmt::format("{} at once", users), "not all were served");
  if (record.rounds.back().kind == Round::Kind::kSteady) {
    experiment.ask_control();
    experiment.look(Moment::kLoaded, users);
    experiment.await_control();
  }
  if (!serves_again(experiment)) {
    return true;
  }
  // A limit hits a larger burst harder. A pause or a stray error does not.
  if (!fails(experiment, std::min(2 * users, record.plan.max))) {
    for (int failures = 1; failures < kFailuresOfASize && fails(experiment, users); ++failures) {
      if (!serves_again(experiment)) {
        return true;
      }
    }
    return find_contradiction(record).has_value();
  }
  const int before = largest_unstopped(record, users);
  const std::optional<int> cap = settle_cap(experiment, users);
  // The cap has fallen, either because larger bursts were lucky or because overloads lose slots. Only a loss
  // goes on with a further overload.
  if (cap && *cap < before && *cap > 1) {
    send_wave(experiment, users, Round::Kind::kBurst);
    int failures = 0;
    while (failures < kFailuresOfASize && serves_again(experiment) && fails(experiment, *cap)) {
      ++failures;
    }
  }
  return true;
}

bool climb_bursts(Experiment& experiment, const std::function<bool(const Round&)>& go_on) {
  const Record& record = experiment.record();
  const Instant start = experiment.now();
  Duration quickest = Duration::max();
  Duration repeating{};
  for (int users = 1; users < record.plan.max;) {
    const bool hurry = experiment.now() - start - repeating > kTimeForSmallSteps;
    users = std::min(hurry ? 2 * users : users + (users < kLargestStepwiseBurst ? 1 : users / 4),
                     record.plan.max);
    const Round* burst = &send_wave(experiment, users, Round::Kind::kBurst);
    const Duration took = burst->to - burst->from;
    quickest = std::min({quickest, took, record.baseline->took});
    if (record.plan.mode == Mode::kBurst && !burst->stopped && took > quickest * 3 / 2 &&
        repeating + took < kTimeForRepeats) {
      repeating += took;
      burst = &send_wave(experiment, users, Round::Kind::kBurst);
    }
    if (burst->stopped && confirm_stop(experiment, users)) {
      return false;
    }
    if (!go_on(*burst)) {
      break;
    }
    if (record.plan.mode == Mode::kBurst && (users & (users - 1)) == 0) {
      experiment.witness().say(fmt::format("burst of {}", users), "completed in " + to_text(took));
    }
  }
  return true;
}

}  // namespace eleventh::loadgen::cap
