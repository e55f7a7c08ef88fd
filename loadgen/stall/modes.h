#pragma once

namespace eleventh::loadgen {

class Experiment;

// Each takes the baseline and sets the verdict, or throws NoJudgement.
void hold_users(Experiment& experiment);    // hold and slow-read
void trigger_leak(Experiment& experiment);  // abort and repeat
void send_bursts(Experiment& experiment);

}  // namespace eleventh::loadgen
