// Any text is refused with a UsageError, or becomes exactly one well-framed request.

#include <cstdint>
#include <cstdlib>

#include "loadgen/base/errors.h"
#include "loadgen/request/curl.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace eleventh::loadgen;
  try {
    const Request request = import_curl({reinterpret_cast<const char*>(data), size},
                                        [](const std::string& path) { return path; });
    const RequestTemplate wire(request);
    std::string scratch;
    const std::string_view bytes = wire.render(1, scratch);
    const std::size_t body_size = request.url.websocket() ? 0 : wire.body(1).size();
    if (bytes.find("\r\n\r\n") + 4 + body_size != bytes.size() || request.url.masked().empty()) {
      std::abort();
    }
  } catch (const UsageError&) {
    // A clear refusal is a right answer.
  }
  return 0;
}
