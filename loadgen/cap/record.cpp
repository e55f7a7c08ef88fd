#include "loadgen/cap/record.h"

#include <algorithm>
#include <ranges>

namespace eleventh::loadgen::cap {

std::optional<Instant> Visit::reached(Milestone milestone) const {
  if (milestone < kFirstDelivery) {
    return milestone == kHeaders ? headers : connected;
  }
  const auto nth = static_cast<std::size_t>(milestone - kFirstDelivery);
  return nth < deliveries.size() ? std::optional(deliveries[nth]) : std::nullopt;
}

Milestone Visit::progress(Instant at) const {
  if (const auto count = std::ranges::upper_bound(deliveries, at) - deliveries.begin(); count > 0) {
    return kHeaders + static_cast<int>(count);
  }
  if (headers && *headers <= at) {
    return kHeaders;
  }
  return connected && *connected <= at ? kConnected : kNothing;
}

Instant Visit::last_progress(Instant at) const {
  const Milestone milestone = progress(at);
  return milestone < kHeaders ? started : *reached(milestone);
}

bool Visit::refused_after_greeting() const {
  return failure && failure->failure == Failure::kRefused && stream && deliveries.size() <= kEventsOfARefusal;
}

Duration Visit::time_to_failure() const {
  return failure->at - (deliveries.empty() || refused_after_greeting() ? asked : deliveries.back());
}

double Round::per_second() const { return user_seconds > 0 ? users * deliveries / user_seconds : 0; }

const Phase* Record::last(Phase::Kind kind) const {
  const auto found = std::ranges::find(phases | std::views::reverse, kind, &Phase::kind);
  return found == phases.rend() ? nullptr : &*found;
}

const Visit* Record::first_served(Role role, Milestone milestone, Instant from, Instant to) const {
  const Visit* first = nullptr;
  for (const Visit& visit : visits) {
    const std::optional<Instant> at = visit.reached(milestone);
    if (visit.role == role && at && *at >= from && *at <= to &&
        (first == nullptr || at < first->reached(milestone))) {
      first = &visit;
    }
  }
  return first;
}

}  // namespace eleventh::loadgen::cap
