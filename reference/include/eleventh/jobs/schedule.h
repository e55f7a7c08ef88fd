// When a batch is due. Nothing here parks.
//
//   Schedule::cron("30 2 * * mon-fri")
//   Schedule::every(5min)
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "eleventh/threads/time.h"

namespace eleventh {
namespace detail {
class Cron;
}

using Instant = std::chrono::sys_time<std::chrono::microseconds>;

class Schedule {
 public:
  // Minute, hour, day of the month, month and day of the week. Throws std::invalid_argument, naming the
  // field.
  //
  // When clocks change, a time that is skipped is due at the change, and one that is repeated is due the
  // first time only. An expression that covers all 24 hours follows elapsed time instead.
  static Schedule cron(std::string_view expression);
  // Due at each multiple of `interval` since 1970, so that all processes agree. Throws std::invalid_argument
  // unless it is from a millisecond to a year.
  static Schedule every(Duration interval);

  // The first slot later than `instant`. Throws std::invalid_argument for an unknown IANA zone.
  Instant next_after(Instant instant, const std::string& time_zone = "UTC") const;

 private:
  Schedule() = default;

  std::shared_ptr<const detail::Cron> cron_;
  Instant::duration interval_{};
};

}  // namespace eleventh
