#pragma once

#include <cstddef>

#include "loadgen/cap/record.h"

namespace eleventh::loadgen::cap {

// Fills in what the users of a round got. `round` has its kind, role, users and times. `pace` is about the
// time that one delivery takes with no load, and visits before `first_visit` had gone when the round began.
Round sum_up(const Record& record, Round round, Duration pace, std::size_t first_visit);

// A stream's pace is that of the events that came. It speaks for all users only if next to none went without.
bool reaches_all(const Round& round);

}  // namespace eleventh::loadgen::cap
