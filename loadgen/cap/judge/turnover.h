// Streams that end, and whose users come back. A cap on those keeps nobody out for good, and leaves the pace
// of events as it is. All that it does is to start each stream later.
#pragma once

#include "loadgen/cap/record.h"

namespace eleventh::loadgen::cap {

// The mean share of `users` who, within the span, were waiting for their stream to get past any greeting,
// beyond the share that the waits of the first users explain. It is 0 if no stream has ended.
double share_queued(const Record& record, int users, Instant from, Instant to);

}  // namespace eleventh::loadgen::cap
