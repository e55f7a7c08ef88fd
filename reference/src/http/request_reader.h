#pragma once

#include "http/connection.h"

namespace eleventh::detail {

// Reads requests as RFC 9112 asks, and refuses every framing that two parsers could read differently.
class RequestReader {
 public:
  // Fills in the connection's request; its first byte must have arrived. False if the client left first.
  // Throws StatusError, whose message is fit for the client, if the request must be refused.
  static bool read(Connection& connection);
  // Frees the body, whose memory the next request would otherwise use again.
  static void release(Request& request);

 private:
  class Parser;
  explicit RequestReader(Connection& connection);

  bool read_head(std::optional<Parser>& parser);
  void keep_head(size_t size);
  std::string_view path_in(std::string_view target);
  void check_fields(const Parser& parser);
  bool read_sized_body(size_t size);
  bool read_chunked_body(Parser& parser);
  void note_body_progress(size_t size);

  Connection& connection_;
  Request& request_;
  const ServerOptions& options_;
  Deadline deadline_;
  size_t size_at_deadline_ = 0;
};

}  // namespace eleventh::detail
