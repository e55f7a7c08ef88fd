// The runtime's log: standard error, unless a sink is set.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <string>
#include <string_view>

#include "eleventh/threads/time.h"

namespace eleventh {

enum class LogLevel { info, warning, error };
using LogSink = std::function<void(LogLevel, std::string_view message)>;

// Thread-safe, and never waits: a thread of the log's own writes the entry. Control characters are escaped,
// and further lines indented, so no text can forge an entry. Past 20 like entries in a second, the rest are
// folded into one. While 4 MiB are waiting for the output, entries are dropped and counted.
void log(LogLevel level, std::string_view message);
// Parks until all entries so far are out; false if that takes too long. An exit or a crash waits for them
// too.
bool flush_log(Duration patience = std::chrono::seconds(1));
uint64_t dropped_log_entries();
// Null restores standard error. A sink is called on the log's own thread, and may block. Parks until the old
// one has had its entries.
void set_log_sink(LogSink sink);

// The what() of an exception of any type.
std::string describe(const std::exception_ptr& error = std::current_exception());

// Runs `step`. If it throws, logs "<what> failed: <cause>" and returns false.
template <class Step>
bool run_logged(std::string_view what, Step&& step) noexcept {
  try {
    step();
    return true;
  } catch (...) {
    log(LogLevel::error, std::string(what) + " failed: " + describe());
    return false;
  }
}

}  // namespace eleventh
