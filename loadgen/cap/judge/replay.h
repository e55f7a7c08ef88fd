// Counts the slots behind whole replies whose times vary too widely for their mean to be of much use.
#pragma once

#include <optional>

#include "loadgen/cap/record.h"

namespace eleventh::loadgen::cap {

struct SlotCount {
  int likeliest = 0;
  int least = 0;
  int most = 0;
};

// If n slots serve requests in their order, each request starts when it is made or when a slot falls free.
// That gives the time that serving took for those who queued, and with the right n those times are
// distributed like the times of those who did not.
//
// Returns the numbers from `least` to `most` for which that holds. Empty if there are too few replies to
// tell, or if no number fits, as with a service that does not keep the order. It looks no further than the
// end of the last round, and `pace` is in seconds.
std::optional<SlotCount> replay_queue(const Record& record, double pace, int least, int most);

}  // namespace eleventh::loadgen::cap
