#pragma once

#include "http/connection.h"

namespace eleventh::detail {

// Reads requests as RFC 9112 asks, and refuses every framing that two parsers could read differently.
class RequestReader {
 public:
  // Fills in the connection's request, all but its body; its first byte must have arrived. False if the
  // client left first. Throws StatusError, whose message is fit for the client, if it must be refused.
  static bool read(Connection& connection);
  // Frees the request's body, or skips it if nobody read it. May park.
  static void finish(Connection& connection);

 private:
  explicit RequestReader(Connection& connection);

  bool read_head(std::optional<RequestParser>& parser);
  void keep_head(size_t size);
  std::string_view path_in(std::string_view target);
  void check_fields(const RequestParser& parser);

  Connection& connection_;
  Request& request_;
  const ServerOptions& options_;
  const Deadline deadline_;
};

}  // namespace eleventh::detail
