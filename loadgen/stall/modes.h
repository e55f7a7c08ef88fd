#pragma once

namespace eleventh::loadgen {

class Experiment;

// Each takes the baseline and sets the verdict, or throws NoJudgement.
void hold_users(Experiment& experiment);    // hold and slow-read
void trigger_leak(Experiment& experiment);  // abort and repeat
void send_bursts(Experiment& experiment);

// For responses that end by themselves after a steady time: a cap of n serves simultaneous users
// in waves of n. Returns false, with no verdict, if users were slowed but in no such pattern.
bool count_waves(Experiment& experiment);

}  // namespace eleventh::loadgen
