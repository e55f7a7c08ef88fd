#pragma once

#include <string>

#include "eleventh/threads/time.h"

namespace eleventh::detail {

// A line for each state that virtual threads are in, and for each that is pinning its carrier. For a platform
// thread, at any moment of the runtime's life; `patience` is for carriers that do not answer.
std::string describe_unfinished_threads(Duration patience);

}  // namespace eleventh::detail
