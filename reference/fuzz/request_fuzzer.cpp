// Any bytes must frame into the same requests, or the same refusal, however they are split across reads.

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "http/request_reader.h"

namespace {

using namespace eleventh;
using namespace eleventh::detail;

std::string frame(std::string_view bytes, size_t piece) {
  static const ServerStatus status{{.max_body = 300, .max_head = 300}};
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) != 0) std::abort();
  Connection connection(status, ends[0]);
  // The first piece is buffered already, and the rest comes in later reads.
  const std::string_view first = bytes.substr(0, piece);
  connection.input.commit(first.copy(connection.input.prepare().data(), first.size()));
  if (send(ends[1], bytes.data() + first.size(), bytes.size() - first.size(), 0) < 0) std::abort();
  shutdown(ends[1], SHUT_WR);

  std::string seen;
  try {
    for (connection.started_at = Clock::now(); RequestReader::read(connection);) {
      const Request& request = connection.request;
      if (request.body().size() > status.options.max_body || request.path().contains("/../")) std::abort();
      seen.append(request.method())
          .append(request.path())
          .append(request.query("a").value_or(""))
          .append(request.body());
      for (const Header& header : request.headers()) {
        if (header.value.find_first_of("\r\n") != std::string_view::npos) std::abort();
        seen.append(header.name).append(header.value);
      }
      seen.append(request.cookie("a").value_or(""));
      RequestReader::finish(connection);
    }
  } catch (const StatusError& refusal) {
    if (refusal.status() < 400) std::abort();
  }
  close(ends[1]);
  return seen;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size < 2 || size > 4096) return 0;
  const std::string_view bytes(reinterpret_cast<const char*>(data) + 1, size - 1);
  if (frame(bytes, bytes.size()) != frame(bytes, data[0] + 1)) std::abort();
  return 0;
}
