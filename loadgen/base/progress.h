#pragma once

#include <string_view>

#include "loadgen/base/clock.h"

namespace eleventh::loadgen {

// Whether `fd` is a terminal that takes escape sequences.
bool is_terminal(int fd);

// Progress on standard error: lines that stay, and on a terminal one status line below them.
// Not thread-safe.
class Progress {
 public:
  explicit Progress(bool quiet);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void line(std::string_view text);

  // True ten times a second on a terminal, so that callers build a status only when it is shown.
  [[nodiscard]] bool wants_status(Instant now) const { return live_ && now >= next_status_; }
  void status(std::string_view text);

 private:
  void erase_status();

  bool quiet_;
  bool live_;
  bool status_shown_ = false;
  Instant next_status_;
};

}  // namespace eleventh::loadgen
