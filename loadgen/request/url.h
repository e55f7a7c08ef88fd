#pragma once

#include <string>
#include <string_view>

namespace eleventh::loadgen {

// An http, https, ws or wss address, split as a client needs it.
struct Url {
  std::string scheme;
  std::string host;  // An IPv6 address has no brackets.
  std::string port;
  std::string authority;    // The value of the Host header.
  std::string target;       // Path and query, percent-encoded but for placeholders.
  std::string credentials;  // "user:password", decoded, or empty.

  // A missing scheme is http. Throws UsageError, which never quotes a credential.
  static Url parse(std::string_view text);

  // `reference` is a whole URL, or a path on this one's server.
  [[nodiscard]] Url resolve(std::string_view reference) const;

  [[nodiscard]] bool tls() const { return scheme == "https" || scheme == "wss"; }
  [[nodiscard]] bool websocket() const { return scheme.starts_with("ws"); }
  [[nodiscard]] bool same_origin(const Url& other) const;

  // Decided from the text alone, so that asking sends nothing and looks nothing up.
  [[nodiscard]] bool is_loopback() const;

  // The only form that is ever shown.
  [[nodiscard]] std::string masked() const;
};

// Hides the user information of any URL or path, and each parameter that is not a small number.
std::string mask_url(std::string_view url);

// Encodes all but the unreserved characters.
std::string percent_encode(std::string_view text);

}  // namespace eleventh::loadgen
