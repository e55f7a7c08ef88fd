// What a service and eleventh-dev do before they read any setting.
#pragma once

namespace eleventh::detail {

enum class Question { none, help, version };

// The first --help, -h or --version that is not the value of a setting.
Question question_in(int argc, const char* const* argv);

// Makes a write to a closed pipe fail instead of ending the process, unless the program has seen to SIGPIPE.
void outlive_readers_of_output();

}  // namespace eleventh::detail
