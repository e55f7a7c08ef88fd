#include "service/command_line.h"

#include <csignal>
#include <string_view>

namespace eleventh::detail {

Question question_in(int argc, const char* const* argv) {
  for (int i = 1; i < argc; ++i) {
    const std::string_view argument = argv[i];
    if (argument == "--help" || argument == "-h") return Question::help;
    if (argument == "--version") return Question::version;
    if (argument.starts_with("--") && !argument.contains('=')) ++i;
  }
  return Question::none;
}

// An empty handler, because the programs that a service starts would inherit SIG_IGN.
void outlive_readers_of_output() {
  struct sigaction handling{};
  sigaction(SIGPIPE, nullptr, &handling);
  if (handling.sa_handler != SIG_DFL) return;
  handling.sa_handler = [](int /*signal*/) {};
  handling.sa_flags = SA_RESTART | SA_ONSTACK;
  sigaction(SIGPIPE, &handling, nullptr);
}

}  // namespace eleventh::detail
