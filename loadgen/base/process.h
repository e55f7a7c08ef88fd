#pragma once

namespace eleventh::loadgen {

// Turns SIGINT and SIGTERM into interrupted(), ignores SIGPIPE, and raises the limit on open
// descriptors as far as the process may. Call it once, from main().
void prepare_process();

// Whether the user has asked to stop. Any thread may ask.
bool interrupted();

}  // namespace eleventh::loadgen
