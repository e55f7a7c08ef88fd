#include "loadgen/cap/judge/parts.h"
#include "loadgen/cap/judge/refusals.h"

namespace eleventh::loadgen::cap {

Blocked blocked_at(const Visit& visit, Instant at) {
  Blocked blocked{.visit = visit, .reached = visit.progress(at), .waited = at - visit.last_progress(at)};
  if (visit.failure && visit.failure->at <= at) {
    blocked.waited = visit.time_to_failure();
  } else {
    blocked.visit.failure.reset();
  }
  return blocked;
}

std::optional<Blocked> find_blocked(const Record& record, Role role, Milestone milestone, Instant from,
                                    Instant to) {
  if (const Visit* refused = first_turned_away(record, role, from, to)) {
    return blocked_at(*refused, to);
  }
  for (const Visit& visit : record.visits) {
    if (visit.role == role && visit.present(to - 1ns) && visit.progress(to) < milestone) {
      return blocked_at(visit, to);
    }
  }
  return std::nullopt;
}

void set_limit(Verdict& verdict, Pattern pattern, int cap, std::optional<Blocked> blocked) {
  verdict.finding = blocked && blocked->visit.failure ? Finding::kRejects : Finding::kStall;
  verdict.pattern = pattern;
  verdict.cap = verdict.reached = cap;
  verdict.blocked = std::move(blocked);
}

}  // namespace eleventh::loadgen::cap
