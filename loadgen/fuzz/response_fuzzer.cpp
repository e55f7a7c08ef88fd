// A response reads the same wherever it is split. The first byte chooses the split and the opening.

#include <array>
#include <cstdint>
#include <cstdlib>

#include "loadgen/tests/parse_in_pieces.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using eleventh::loadgen::read_response;
  constexpr std::array kOpenings{"", "HTTP/1.1 200 OK\r\n", "HTTP/1.1 200 OK\r\nContent-Length:",
                                 "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"};
  if (size == 0) {
    return 0;
  }
  const std::string bytes = kOpenings.at(data[0] % kOpenings.size()) + std::string(data + 1, data + size);
  if (read_response(bytes, 1 + (data[0] / kOpenings.size())) != read_response(bytes, bytes.size())) {
    std::abort();
  }
  return 0;
}
