#include "loadgen/cap/judge/turnover.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <vector>

namespace eleventh::loadgen::cap {
namespace {

// The first part of the users found room, unless the cap is so low that the others wait many times as long.
constexpr int kPartThatFoundRoom = 3;
// So many of their waits, evenly spaced by rank, stand for all.
constexpr std::size_t kUsualWaits = 32;
constexpr Duration kOneMoment = 20ms;
constexpr std::size_t kFewestMoments = 16;

// When the stream got past any greeting, or else was over, up to `at`.
Instant under_way(const Visit& visit, Instant at) {
  return std::min(visit.reached(kPastGreeting).value_or(visit.gone.value_or(at)), at);
}

std::vector<Duration> usual_waits(const std::vector<const Visit*>& visits, int users, Instant at) {
  std::vector<Duration> waits;
  std::set<std::int64_t> moments;
  for (const Visit* visit : visits | std::views::take(std::max(users / kPartThatFoundRoom, 1))) {
    waits.push_back(under_way(*visit, at) - visit->started);
    moments.insert(under_way(*visit, at).time_since_epoch() / kOneMoment);
  }
  std::ranges::sort(waits);
  // Waits that end together, as under a shared clock, are as good as one. Only the shortest is sure to be
  // usual.
  if (moments.size() < kFewestMoments) {
    waits.resize(1);
  }
  std::vector<Duration> usual(kUsualWaits);
  for (std::size_t part = 0; part < kUsualWaits; ++part) {
    usual[part] = waits[((2 * part) + 1) * waits.size() / (2 * kUsualWaits)];
  }
  return usual;
}

}  // namespace

double share_queued(const Record& record, int users, Instant from, Instant to) {
  std::vector<const Visit*> visits;
  for (const Visit& visit : record.visits) {
    if (visit.role == Role::kUser && visit.started <= to && !visit.failure) {
      visits.push_back(&visit);
    }
  }
  const auto has_ended = [&](const Visit* visit) { return visit->completed && visit->completed <= to; };
  if (record.baseline->shape != Shape::kStream || std::ranges::none_of(visits, has_ended)) {
    return 0;
  }
  const std::vector<Duration> usual = usual_waits(visits, users, to);
  double excess = 0;
  for (const Visit* visit : visits) {
    const auto seconds_in_span = [&](Instant end) {
      return std::max(to_seconds(std::min(end, to) - std::max(visit->started, from)), 0.0);
    };
    excess += seconds_in_span(under_way(*visit, to));
    for (const Duration wait : usual) {
      excess -= seconds_in_span(visit->started + wait) / kUsualWaits;
    }
  }
  return excess / (users * to_seconds(to - from));
}

}  // namespace eleventh::loadgen::cap
