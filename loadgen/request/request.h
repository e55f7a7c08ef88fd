#pragma once

#include <cstddef>
#include <cstdint>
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

// What the user asked to send. The target, header values and body may hold the placeholders
// {{user}}, a number from 1, and {{value}}, which takes the entries of `values` in turn.
struct Request {
  Url url;
  std::string method;  // Empty means GET, or POST with a body.
  std::vector<Header> headers;
  std::optional<std::string> body;  // For a WebSocket, the first message.
  std::vector<std::string> values;
  bool insecure = false;
  std::string ca_file;
  bool http2 = false;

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

  // A GET of `reference`. It carries this request's headers only if it goes to the same origin.
  [[nodiscard]] Request beside(std::string_view reference) const;

  // Masks each credential of this request in `text`, for when a server echoes one.
  [[nodiscard]] std::string scrub(std::string text) const;
};

// A request as bytes on the wire. Thread-safe.
class RequestTemplate {
 public:
  // Throws UsageError if the request cannot be sent as valid HTTP.
  explicit RequestTemplate(const Request& request);

  // The result points into this object or, if there are placeholders, into `scratch`.
  std::string_view render(std::uint64_t user, std::string& scratch) const;
  [[nodiscard]] std::string body(std::uint64_t user) const;

 private:
  using Escape = std::string (*)(std::string_view);

  [[nodiscard]] std::string fill(std::string_view text, std::uint64_t user, Escape escape) const;
  [[nodiscard]] std::string build(std::uint64_t user) const;

  std::string method_;
  std::string target_;
  std::string header_lines_;
  std::string body_;
  bool sends_body_;
  Escape escape_in_body_ = nullptr;
  std::vector<std::string> values_;
  std::string fixed_;  // The whole request, if it is the same for every user.
};

}  // namespace eleventh::loadgen
