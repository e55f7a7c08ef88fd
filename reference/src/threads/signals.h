#pragma once

namespace eleventh::detail {

// From now on `action` runs on a new platform thread each time that the signal arrives. Does nothing if the
// program handles or ignores that signal itself.
void handle_signal(int number, void (*action)());

}  // namespace eleventh::detail
