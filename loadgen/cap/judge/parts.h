// The parts of judge(). Each that returns a bool says whether it has settled the verdict.
#pragma once

#include "loadgen/cap/verdict.h"

namespace eleventh::loadgen::cap {

bool judge_block(const Record& record, Verdict& verdict);
bool judge_bursts(const Record& record, Verdict& verdict);
bool judge_leak(const Record& record, Verdict& verdict);
bool judge_pace(const Record& record, Verdict& verdict);

// The most users who were shown to get what a lone one gets, at about that pace.
int most_served_well(const Record& record);

// How the visit had fared by `at`.
Blocked blocked_at(const Visit& visit, Instant at);

// Whoever of `role` best shows how users were kept out within the span: the first who was turned away, or
// else the one who had waited longest for `milestone` at its end.
std::optional<Blocked> find_blocked(const Record& record, Role role, Milestone milestone, Instant from,
                                    Instant to);

// A stall, or a refusal if that is what the blocked user got.
void set_limit(Verdict& verdict, Pattern pattern, int cap, std::optional<Blocked> blocked);

}  // namespace eleventh::loadgen::cap
