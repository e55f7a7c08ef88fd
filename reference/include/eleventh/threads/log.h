// The runtime's log: standard error, unless a sink is set.
#pragma once

#include <exception>
#include <functional>
#include <string>
#include <string_view>

namespace eleventh {

enum class LogLevel { info, warning, error };
using LogSink = std::function<void(LogLevel, std::string_view message)>;

// Thread-safe. Control characters are escaped, and further lines indented, so no text can forge an entry.
void log(LogLevel level, std::string_view message);
// Null restores standard error. A sink is called by one thread at a time, and must not park.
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
