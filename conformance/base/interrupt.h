#pragma once

namespace eleventh::conformance {

// Makes SIGINT, SIGTERM and SIGHUP end the run in good order.
void catch_interrupts();
bool interrupted();
// Throws NoJudgement once one of those signals has come.
void stop_if_interrupted();

}  // namespace eleventh::conformance
