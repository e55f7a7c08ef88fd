// Events read the same wherever their stream is split, and no compressed bytes do any harm.

#include <cstdint>
#include <cstdlib>

#include "loadgen/decode/decompressor.h"
#include "loadgen/tests/parse_in_pieces.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace eleventh::loadgen;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  for (const char* type : {"text/event-stream", "application/x-ndjson", "application/grpc"}) {
    if (read_events(type, bytes, 1 + (size % 7)) != read_events(type, bytes, size)) {
      std::abort();
    }
  }
  for (const char* encoding : {"deflate", "br", "zstd"}) {
    Decompressor::create(encoding)->feed(bytes, [](std::string_view /*output*/) {});
  }
  return 0;
}
