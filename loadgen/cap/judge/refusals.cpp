#include "loadgen/cap/judge/refusals.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace eleventh::loadgen::cap {
namespace {

// A refusal that takes no longer than a slow network did not wait for anything.
constexpr Duration kInstantRefusal = 190ms;
// Admissions closer together than this may be one group, let in by one event.
constexpr Duration kSeparateAdmissions = 200ms;
// So many separate admissions between refusals are no coincidence.
constexpr int kAdmissionsToShowRate = 3;
// A cap is steady if three refusals in four come with at least this share of the usual number in service.
constexpr double kSteadyShare = 0.75;
// Among thousands of requests, stray errors do come three in a row. But a limit turns away at least this
// share of those who get an error, which errors of random timing do only if nearly half of all requests fail.
constexpr double kPersistentShare = 0.2;

// The requests that succeeded, as two sorted lists.
class Service {
 public:
  Service(const Record& record, Instant until) {
    const bool whole = record.baseline->shape == Shape::kReply || can_wedge(record.plan.mode) ||
                       record.plan.mode == Mode::kSweep;
    for (const Visit& visit : record.visits) {
      if (visit.role != Role::kUser || visit.progress(until) < record.baseline->milestone ||
          visit.refused_after_greeting()) {
        continue;
      }
      begins_.push_back(visit.asked);
      if (visit.gone) {
        ends_.push_back(whole ? visit.last_progress(*visit.gone) : *visit.gone);
      }
    }
    std::ranges::sort(begins_);
    std::ranges::sort(ends_);
  }

  [[nodiscard]] int count(Instant at) const {
    return static_cast<int>((std::ranges::upper_bound(begins_, at) - begins_.begin()) -
                            (std::ranges::upper_bound(ends_, at) - ends_.begin()));
  }

  [[nodiscard]] const std::vector<Instant>& begins() const { return begins_; }

 private:
  std::vector<Instant> begins_;
  std::vector<Instant> ends_;
};

// The latest are left out: the requests that were in service then have yet to show that they succeed.
std::vector<Instant> instant_refusals(const Record& record, Instant from, Instant to) {
  std::vector<Instant> times;
  const Instant settled = to - std::min(2 * record.baseline->took, (to - from) / 2);
  for (const Visit& visit : record.visits) {
    if (visit.role == Role::kUser && turned_away(record, visit) &&
        visit.time_to_failure() < kInstantRefusal && visit.failure->at >= from &&
        visit.failure->at <= settled) {
      times.push_back(visit.failure->at);
    }
  }
  std::ranges::sort(times);
  return times;
}

std::vector<int> sorted_counts(const Service& service, const std::vector<Instant>& times) {
  std::vector<int> counts(times.size());
  std::ranges::transform(times, counts.begin(), [&](Instant at) { return service.count(at); });
  std::ranges::sort(counts);
  return counts;
}

bool are_persistent(const Record& record, const std::vector<Instant>& refusals) {
  const auto failures = std::ranges::count_if(record.visits, [&](const Visit& visit) {
    return visit.role == Role::kUser && visit.failure && visit.failure->at >= refusals.front() &&
           visit.failure->at <= refusals.back();
  });
  return static_cast<double>(refusals.size()) >= kPersistentShare * static_cast<double>(failures);
}

// Users who may have held a slot at `at` with nothing to show for it: they had hung up lately, or they were
// still waiting for their answer at `until`.
int count_unseen(const Record& record, Instant at, Instant until) {
  return static_cast<int>(std::ranges::count_if(record.visits, [&](const Visit& visit) {
    const bool hung_up = visit.left && visit.gone <= at && visit.gone > at - record.plan.recovery;
    const bool waits =
        visit.started <= at && visit.present(until) && visit.progress(until) < record.baseline->milestone;
    return visit.role == Role::kUser && (hung_up || waits);
  }));
}

// The most who surely were being served at one time.
int most_surely_served(const Record& record, Instant until) {
  std::vector<std::pair<Instant, int>> changes;
  for (const Visit& visit : record.visits) {
    if (visit.role == Role::kUser && !visit.deliveries.empty() && !visit.refused_after_greeting() &&
        visit.last_progress(until) - kReordering > visit.asked) {
      changes.emplace_back(visit.asked, 1);
      changes.emplace_back(visit.last_progress(until) - kReordering, -1);
    }
  }
  std::ranges::sort(changes);
  int level = 0;
  int most = 0;
  for (const auto& [at, change] : changes) {
    level += change;
    most = std::max(most, level);
  }
  return most;
}

// Counts the separate admissions within the span for which `counts` is true.
template <typename Predicate>
int separate_admissions(const Service& service, Instant from, Instant to, Predicate counts) {
  int admissions = 0;
  Instant previous = from;
  for (const Instant at : service.begins()) {
    if (at >= previous + kSeparateAdmissions && at <= to && counts(at)) {
      ++admissions;
      previous = at;
    }
  }
  return admissions;
}

double deliveries_per_second(const Record& record, Instant from, Instant to) {
  const bool repeats = record.baseline->whole_reply();
  double count = 0;
  for (const Visit& visit : record.visits) {
    if (visit.role == Role::kUser && repeats) {
      count += std::max(visit.progress(to), kHeaders) - std::max(visit.progress(from), kHeaders);
    } else if (visit.role == Role::kUser && visit.asked > from && visit.asked <= to) {
      count += visit.reached(record.baseline->milestone) ? 1 : 0;
    }
  }
  return count / to_seconds(to - from);
}

}  // namespace

bool timed_out(const Record& record, const Visit& visit) {
  const Duration normal = visit.role == Role::kProbe ? record.probe_took : record.baseline->took;
  return visit.failure && visit.time_to_failure() > record.plan.late(normal);
}

bool turned_away(const Record& record, const Visit& visit) {
  return visit.failure && (visit.refusals_in_a_row >= kRefusalsToTurnAway || timed_out(record, visit));
}

const Visit* first_turned_away(const Record& record, Role role, Instant from, Instant to) {
  const auto found = std::ranges::find_if(record.visits, [&](const Visit& visit) {
    return visit.role == role && turned_away(record, visit) && visit.failure->at >= from &&
           visit.failure->at <= to;
  });
  return found == record.visits.end() ? nullptr : &*found;
}

std::optional<int> served_at_refusals(const Record& record, Instant from, Instant to) {
  const std::vector<int> counts =
      sorted_counts(Service(record, record.ended), instant_refusals(record, from, to));
  if (counts.empty()) {
    return std::nullopt;
  }
  const int usual = counts[counts.size() / 2];
  return usual > 0 && counts[counts.size() / 4] >= kSteadyShare * usual ? std::optional(usual) : std::nullopt;
}

std::optional<RateLimit> find_rate_limit(const Record& record, Instant from, Instant to) {
  const std::vector<Instant> refusals = instant_refusals(record, from, to);
  if (refusals.empty() || refusals.back() - refusals.front() < record.plan.patience / 2 ||
      !are_persistent(record, refusals)) {
    return std::nullopt;
  }
  const Service service(record, to);
  const Instant first = refusals.front();
  const Instant last = refusals.back();
  int most = 0;
  int burst = 0;
  for (const Instant at : service.begins()) {
    most = std::max(most, service.count(at));
    burst = at <= first ? most : burst;
  }
  int highest = service.count(first + kSeparateAdmissions) + count_unseen(record, first, to);
  const int rises = separate_admissions(service, first, last, [&](Instant at) {
    return service.count(at) > std::exchange(highest, std::max(highest, service.count(at)));
  });
  const std::vector<int> counts = sorted_counts(service, refusals);
  const int when_refused =
      counts[counts.size() / 4] + count_unseen(record, refusals[refusals.size() / 2], to);
  const bool had_room =
      2 * when_refused < most || when_refused < kSteadyShare * most_surely_served(record, to);
  const bool refuses_with_room = had_room && separate_admissions(service, first, last, [](Instant) {
                                               return true;
                                             }) >= kAdmissionsToShowRate;
  // Among replies that come and go, a new high is chance.
  const bool keeps_rising = rises >= kAdmissionsToShowRate && record.baseline->shape != Shape::kReply;
  if (!keeps_rising && !refuses_with_room) {
    return std::nullopt;
  }
  return RateLimit{std::max(burst, 1), deliveries_per_second(record, first, last)};
}

}  // namespace eleventh::loadgen::cap
