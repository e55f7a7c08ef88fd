// Server-sent events and WebSocket frames read the same wherever they are split.

#include <cstdint>
#include <cstdlib>

#include "loadgen/tests/parse_in_pieces.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace eleventh::loadgen;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const std::size_t piece = 1 + (size % 7);
  if (read_events(bytes, piece) != read_events(bytes, size) ||
      read_frames(bytes, piece) != read_frames(bytes, size)) {
    std::abort();
  }
  return 0;
}
