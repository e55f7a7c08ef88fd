#include "eleventh/threads/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <mutex>

namespace eleventh {
namespace {

struct Log {
  std::mutex mutex;
  LogSink sink;
  spdlog::logger standard_error{"eleventh", std::make_shared<spdlog::sinks::stderr_sink_st>()};
};

// Never destroyed: virtual threads may log while the process exits.
Log& the_log() {
  static Log& instance = *new Log;
  return instance;
}

std::string printable(std::string_view message) {
  std::string text;
  for (size_t i = 0; i < message.size(); ++i) {
    const auto byte = static_cast<unsigned char>(message[i]);
    const bool starts_c1 =
        byte == 0xc2 && i + 1 < message.size() && static_cast<unsigned char>(message[i + 1]) < 0xa0;
    if (byte == '\n') {
      text += "\n    ";
    } else if (byte < 0x20 || byte == 0x7f) {
      text += fmt::format("\\x{:02x}", byte);
    } else if (starts_c1) {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(message[++i]));
    } else {
      text += message[i];
    }
  }
  return text;
}

}  // namespace

void log(LogLevel level, std::string_view message) {
  const std::string text = printable(message.substr(0, message.find_last_not_of('\n') + 1));
  Log& state = the_log();
  const std::lock_guard lock(state.mutex);
  if (state.sink) return state.sink(level, text);
  state.standard_error.log(level == LogLevel::info      ? spdlog::level::info
                           : level == LogLevel::warning ? spdlog::level::warn
                                                        : spdlog::level::err,
                           spdlog::string_view_t(text));
}

void set_log_sink(LogSink sink) {
  const std::lock_guard lock(the_log().mutex);
  the_log().sink = std::move(sink);
}

std::string describe(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& known) {
    return known.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

}  // namespace eleventh
