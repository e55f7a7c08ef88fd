#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace eleventh::loadgen {

// An http, https, ws or wss address, split as a client needs it.
struct Url {
  enum class Encoding : std::uint8_t {
    kStrict,  // All that a URL may not hold is percent-encoded.
    kAsCurl,  // Only spaces, control characters and what is not ASCII.
  };

  std::string scheme;
  std::string host;  // An IPv6 address has no brackets.
  std::string port;
  std::string authority;    // The value of the Host header.
  std::string target;       // Path and query, percent-encoded but for placeholders.
  std::string credentials;  // "user:password", decoded, or empty.

  // A missing scheme is http. Throws UsageError, which never quotes a credential.
  static Url parse(std::string_view text, Encoding encoding = Encoding::kStrict);

  // `reference` is a whole URL, or a path on this one's server.
  [[nodiscard]] Url resolve(std::string_view reference) const;

  // Where a link or a redirect on this page leads. Throws UsageError.
  [[nodiscard]] Url follow(std::string_view reference) const;

  void remove_dot_segments();
  void set_websocket(bool websocket);

  [[nodiscard]] bool tls() const { return scheme == "https" || scheme == "wss"; }
  [[nodiscard]] bool websocket() const { return scheme.starts_with("ws"); }
  [[nodiscard]] bool same_origin(const Url& other) const;

  // Decided from the text alone, so that asking sends nothing and looks nothing up.
  [[nodiscard]] bool is_loopback() const;

  // The only form that is ever shown.
  [[nodiscard]] std::string masked() const;
};

// Encodes all but the unreserved characters.
std::string percent_encode(std::string_view text);

// Turns the placeholders of `original` back into placeholders, in its percent-encoded form.
std::string restore_placeholders(std::string encoded, std::string_view original);

// Text with a malformed escape stays as it is.
std::string percent_decode(std::string_view text);

}  // namespace eleventh::loadgen
