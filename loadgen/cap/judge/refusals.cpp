#include "loadgen/cap/judge/refusals.h"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "loadgen/cap/judge/admission.h"
#include "loadgen/cap/judge/curve.h"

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
// Timing errs by this share of a cap, and blurs this share of what happens at it.
constexpr double kMisfitShare = 0.1;
// A service may give a slot back so long before or after it answers.
constexpr Duration kLeastSlack = 1ms;

// The requests that were in service, as two sorted lists.
class Service {
 public:
  enum class Of : std::uint8_t {
    kSuccesses,
    // Also those that may have held a slot with nothing to show for it: their users had hung up lately, or
    // were still waiting for their answer at `until`.
    kPossibleHolders,
  };

  Service(const Record& record, Instant until, Of which = Of::kSuccesses) {
    const bool whole = record.baseline->shape == Shape::kReply || can_wedge(record.plan.mode) ||
                       record.plan.mode == Mode::kSweep;
    for (const Visit& visit : record.visits) {
      const bool succeeded =
          visit.progress(until) >= record.baseline->milestone && !visit.refused_after_greeting();
      const bool unseen = which == Of::kPossibleHolders && (visit.left || visit.present(until));
      if (visit.role != Role::kUser || (!succeeded && !unseen)) {
        continue;
      }
      begins_.push_back(visit.asked);
      if (visit.gone && unseen) {
        ends_.push_back(*visit.gone + record.plan.recovery);
      } else if (visit.gone) {
        ends_.push_back(whole ? visit.last_progress(*visit.gone) : *visit.gone);
      }
    }
    std::ranges::sort(begins_);
    std::ranges::sort(ends_);
  }

  // Each request is taken to be longer by `slack` at both ends, or shorter if that is negative.
  [[nodiscard]] int count(Instant at, Duration slack = {}) const {
    return static_cast<int>((std::ranges::upper_bound(begins_, at + slack) - begins_.begin()) -
                            (std::ranges::upper_bound(ends_, at - slack) - ends_.begin()));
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
    if (visit.role == Role::kUser && is_instant_refusal(record, visit) && visit.failure->at >= from &&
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
  if (refusals.empty()) {
    return false;
  }
  const auto failures = std::ranges::count_if(record.visits, [&](const Visit& visit) {
    return visit.role == Role::kUser && visit.failure && visit.failure->at >= refusals.front() &&
           visit.failure->at <= refusals.back();
  });
  return static_cast<double>(refusals.size()) >= kPersistentShare * static_cast<double>(failures);
}

// How far the times that users see can be from those at the service. A refusal shows it, as it waits for
// nothing.
Duration slack_of(const Record& record) {
  std::vector<Duration> times;
  for (const Visit& visit : record.visits) {
    if (visit.role == Role::kUser && visit.failure && visit.time_to_failure() < kInstantRefusal) {
      times.push_back(visit.time_to_failure());
    }
  }
  std::ranges::sort(times);
  return kLeastSlack +
         (2 * times[static_cast<std::size_t>((1 - kMisfitShare) * static_cast<double>(times.size()))]);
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

bool is_instant_refusal(const Record& record, const Visit& visit) {
  return turned_away(record, visit) && visit.time_to_failure() < kInstantRefusal;
}

const Visit* first_turned_away(const Record& record, Role role, Instant from, Instant to) {
  const auto found = std::ranges::find_if(record.visits, [&](const Visit& visit) {
    return visit.role == role && turned_away(record, visit) && visit.failure->at >= from &&
           visit.failure->at <= to;
  });
  return found == record.visits.end() ? nullptr : &*found;
}

std::optional<int> served_at_refusals(const Record& record, Instant from, Instant to) {
  const std::vector<Instant> refusals = instant_refusals(record, from, to);
  if (!are_persistent(record, refusals) || refusals.size() < kFewestRefusals) {
    return std::nullopt;
  }
  const std::vector<int> counts = sorted_counts(Service(record, record.ended), refusals);
  const int usual = counts[counts.size() / 2];
  return usual > 0 && counts[counts.size() / 4] >= kSteadyShare * usual ? std::optional(usual) : std::nullopt;
}

bool were_refused(const Record& record, int users, Instant until) {
  const std::vector<Instant> refusals = instant_refusals(record, record.started, until);
  return are_persistent(record, refusals) && refusals.size() >= kFewestRefusals &&
         static_cast<double>(refusals.size()) > kStrayShare * users;
}

bool refused_on_the_way_to(const Record& record, int cap, Instant until) {
  const Service holders(record, until, Service::Of::kPossibleHolders);
  std::set<int> levels;
  for (const Instant at : instant_refusals(record, record.started, until)) {
    if (const int level = holders.count(at); level < kSteadyShare * cap) {
      levels.insert(level);
    }
  }
  return std::ssize(levels) >= kAdmissionsToShowRate;
}

bool refusals_fit_cap(const Record& record, const Round& plateau, int cap) {
  const std::vector<Instant> refusals = instant_refusals(record, record.started, plateau.to);
  if (!are_persistent(record, refusals) || refusals.size() < kFewestRefusals) {
    return true;
  }
  const Service service(record, record.ended);
  const Duration slack = slack_of(record);
  const double least = (1 - kMisfitShare) * cap;
  const auto are_few = [](const std::vector<Instant>& times, auto misfits) {
    return static_cast<double>(std::ranges::count_if(times, misfits)) <=
           kMisfitShare * static_cast<double>(times.size());
  };
  const auto had_room = [&](Instant at) { return service.count(at, slack) < least; };
  const auto was_full = [&](Instant at) { return service.count(at, -slack) + 1 > (1 + kMisfitShare) * cap; };
  const auto refused_too_few = [&](const Round& round) {
    const bool too_few = round.kind == Round::Kind::kSteady ? round.users <= std::max(kCalmShare * cap, 1.0)
                                                            : round.deliveries < least;
    return round.role == Role::kUser && too_few && round.turned_away > kMisfitShare * round.deliveries;
  };
  std::vector<Instant> admissions = service.begins();
  std::erase_if(admissions, [&](Instant at) { return at < refusals.front() || at > refusals.back(); });
  return are_few(refusals, had_room) && are_few(admissions, was_full) &&
         std::ranges::none_of(record.rounds, refused_too_few);
}

std::optional<RateLimit> find_rate_limit(const Record& record, Instant from, Instant to) {
  const std::vector<Instant> refusals = instant_refusals(record, from, to);
  if (!are_persistent(record, refusals) || refusals.back() - refusals.front() < record.plan.patience / 2) {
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
  const Service holders(record, to, Service::Of::kPossibleHolders);
  int highest = holders.count(first + kSeparateAdmissions);
  const int rises = separate_admissions(service, first, last, [&](Instant at) {
    return service.count(at) > std::exchange(highest, std::max(highest, service.count(at)));
  });
  const int when_refused = sorted_counts(holders, refusals)[refusals.size() / 4];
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
