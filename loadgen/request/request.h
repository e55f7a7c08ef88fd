#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "loadgen/request/url.h"

namespace eleventh::loadgen {

// Whether `text` may be a method or the name of a header.
bool is_http_token(std::string_view text);

struct Header {
  std::string name;
  std::string value;           // As in curl, an empty one only removes a default,
  bool sent_if_empty = false;  // unless this is set.

  // Reads "Name: value". Throws UsageError, which never quotes the value.
  static Header parse(std::string_view line);
};

// Whose certificates are accepted.
struct Trust {
  bool insecure = false;  // Anyone's.
  std::string ca_file;    // Empty for the system's authorities.
};

// What the user asked to send. The URL, header values and body may hold placeholders, such as {{user}}.
struct Request {
  Url url;
  std::string method;  // Empty means GET, or POST with a body.
  std::vector<Header> headers;
  std::optional<std::string> body;  // For a WebSocket, the first message.

  [[nodiscard]] bool is_grpc() const;
  [[nodiscard]] const std::string* header(std::string_view lower_name) const;
  [[nodiscard]] std::string effective_method() const;

  // Replaces any header of that name.
  void set_header(Header header);

  // JSON loses the byte order mark that an editor gave it. All else goes byte for byte.
  void set_body_from_file(std::string content);

  // Makes this a gRPC call with one encoded message.
  void set_grpc_message(std::string_view message);

  // A GET of `other_url`. It carries this request's headers only if it goes to the same origin.
  [[nodiscard]] Request beside(const Url& other_url) const;
};

}  // namespace eleventh::loadgen
