// Whatever its fields hold, an event is refused or is exactly one event with that data.

#include <cstdlib>

#include "http/event_format.h"
#include "http/text.h"

using eleventh::detail::take_until;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string_view text(reinterpret_cast<const char*>(data), size);
  eleventh::ServerSentEvent event;
  event.type = take_until(text, '|');
  event.id = take_until(text, '|');
  event.data = text;
  std::string wire;
  try {
    wire = eleventh::detail::format_event(event);
  } catch (const std::invalid_argument&) {
    return 0;
  }
  if (wire.contains('\r') || wire.find("\n\n") != wire.size() - 2) std::abort();

  std::string_view lines = wire;
  if (!event.type.empty() && take_until(lines, '\n') != "event: " + std::string(event.type)) std::abort();
  if (!event.id.empty() && take_until(lines, '\n') != "id: " + std::string(event.id)) std::abort();
  std::string received;
  while (lines.starts_with("data: ")) received.append(take_until(lines, '\n').substr(6));
  std::string expected(event.data);
  std::erase_if(expected, [](char byte) { return byte == '\r' || byte == '\n'; });
  if (lines != "\n" || received != expected) std::abort();
  return 0;
}
