#include "eleventh/jobs/schedule.h"

#include <cctz/time_zone.h>

#include <algorithm>
#include <stdexcept>

#include "jobs/cron.h"

namespace eleventh {
namespace {

using namespace std::chrono_literals;

// A wall time that is already past can come again when clocks go back, which they do by less than this.
constexpr int kLookBackMinutes = 180;

Instant next_in_zone(const detail::Cron& cron, Instant instant, const cctz::time_zone& zone) {
  const bool elapsed_time = cron.covers_every_hour();
  const cctz::civil_minute now(cctz::convert(std::chrono::floor<std::chrono::seconds>(instant), zone));
  Instant repeated = Instant::max();
  for (cctz::civil_minute wall = cron.next_after(now - kLookBackMinutes);; wall = cron.next_after(wall)) {
    const cctz::time_zone::civil_lookup times = zone.lookup(cctz::civil_second(wall));
    const bool skipped = times.kind == cctz::time_zone::civil_lookup::SKIPPED;
    if (skipped && elapsed_time) continue;
    const Instant first = skipped ? times.trans : times.pre;
    if (first > instant) return std::min(first, repeated);
    if (elapsed_time && times.post > instant) repeated = std::min<Instant>(repeated, times.post);
  }
}

}  // namespace

Schedule Schedule::cron(std::string_view expression) {
  Schedule schedule;
  schedule.cron_ = std::make_shared<detail::Cron>(expression);
  return schedule;
}

Schedule Schedule::every(Duration interval) {
  if (interval < 1ms || interval > std::chrono::days(366))
    throw std::invalid_argument("a schedule's interval must be from a millisecond to a year");
  Schedule schedule;
  schedule.interval_ = std::chrono::round<Instant::duration>(interval);
  return schedule;
}

Instant Schedule::next_after(Instant instant, const std::string& time_zone) const {
  cctz::time_zone zone;
  if (!cctz::load_time_zone(time_zone, &zone))
    throw std::invalid_argument("unknown time zone '" + time_zone + "'; use a name such as Europe/Paris");
  if (cron_) return next_in_zone(*cron_, instant, zone);
  return instant - instant.time_since_epoch() % interval_ + interval_;
}

}  // namespace eleventh
