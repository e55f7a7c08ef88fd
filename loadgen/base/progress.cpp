#include "loadgen/base/progress.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "loadgen/base/text.h"

namespace eleventh::loadgen {
namespace {

void show(const std::string& text) { (void)std::fputs(text.c_str(), stderr); }

}  // namespace

bool is_terminal(int fd) {
  const char* kind = secure_getenv("TERM");
  return isatty(fd) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

Progress::Progress(bool quiet) : quiet_(quiet), live_(!quiet && is_terminal(STDERR_FILENO)) {}

Progress::~Progress() { erase_status(); }

void Progress::line(std::string_view text) {
  if (!quiet_) {
    erase_status();
    show(printable(text) + '\n');
  }
}

void Progress::status(std::string_view text) {
  erase_status();
  show(std::string(text));
  status_shown_ = true;
  next_status_ = Clock::now() + 100ms;
}

void Progress::erase_status() {
  if (status_shown_) {
    (void)std::fputs("\r\x1b[K", stderr);
    status_shown_ = false;
  }
}

}  // namespace eleventh::loadgen
