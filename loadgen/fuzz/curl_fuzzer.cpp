// Any text is refused with a UsageError, or becomes exactly one well-framed request.

#include <cstdint>
#include <cstdlib>

#include "loadgen/base/errors.h"
#include "loadgen/request/curl.h"
#include "loadgen/request/message.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace eleventh::loadgen;
  try {
    const Request request =
        import_curl({reinterpret_cast<const char*>(data), size}, [](const std::string& path) {
          return path;
        }).request;
    const Message message = build_message(request, {{"user", "1"}}, {});
    if (message.http1.find("\r\n\r\n") + 4 != message.head_size || request.url.masked().empty()) {
      std::abort();
    }
  } catch (const UsageError&) {
    // A clear refusal is a right answer.
  }
  return 0;
}
