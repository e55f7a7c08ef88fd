// A five-field cron expression, on a wall clock that knows no time zone.
#pragma once

#include <cctz/civil_time.h>

#include <bitset>
#include <string_view>

namespace eleventh::detail {

class Cron {
 public:
  using Values = std::bitset<64>;

  // Throws std::invalid_argument, also for a date that never comes.
  explicit Cron(std::string_view expression);

  cctz::civil_minute next_after(cctz::civil_minute minute) const;
  bool covers_every_hour() const { return hours_.count() == 24; }

 private:
  bool matches(cctz::civil_day day) const;
  bool has_a_date() const;

  Values minutes_, hours_, days_, months_, weekdays_;
  bool either_day_field_;  // As in every cron: when both day fields are restricted, one match is enough.
};

}  // namespace eleventh::detail
