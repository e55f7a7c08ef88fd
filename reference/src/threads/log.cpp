#include "eleventh/threads/log.h"

#include <fmt/core.h>

#include "eleventh/threads/offload.h"
#include "threads/log_tag.h"
#include "threads/log_writer.h"

namespace eleventh {
namespace {

using detail::LogWriter;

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
  const detail::LogTag* tag = detail::LogTag::current();
  LogWriter::instance().add(level, tag != nullptr ? "[" + tag->text() + "] " : "",
                            printable(message.substr(0, message.find_last_not_of('\n') + 1)));
}

bool flush_log(Duration patience) {
  return offload([&] { return LogWriter::flush(patience); });
}

uint64_t dropped_log_entries() { return LogWriter::instance().dropped(); }

void set_log_sink(LogSink sink) {
  offload([&] { LogWriter::instance().set_sink(std::move(sink)); });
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
