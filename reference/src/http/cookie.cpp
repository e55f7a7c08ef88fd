// RFC 6265, 4.1.

#include "eleventh/http/response.h"
#include "http/text.h"

namespace eleventh {
namespace {

constexpr size_t kLargestCookie = 4096;
constexpr std::string_view kValueCharacters = "!#$%&'()*+-./:<=>?@[]^_`{|}~";

// No message repeats the value, which may be a secret.
void check_cookie(std::string_view name, std::string_view value, const CookieOptions& options) {
  if (!detail::is_token(name)) throw std::invalid_argument("a cookie's name must be a token");
  const auto require = [&](bool holds, const char* rule) {
    if (!holds) throw std::invalid_argument("cookie " + std::string(name) + ": " + rule);
  };
  require(detail::is_made_of(value, kValueCharacters), "its value must be encoded, such as in Base64");
  require(name.size() + value.size() <= kLargestCookie, "it is larger than browsers keep");
  require(options.path.starts_with('/') && detail::is_made_of(options.path, kValueCharacters),
          "its path is malformed");
  require(detail::is_made_of(options.domain, ".-"), "its domain is malformed");
  require(options.secure || options.same_site != SameSite::none, "with SameSite::none it must be secure");
}

const char* name_of(SameSite policy) {
  if (policy == SameSite::lax) return "Lax";
  return policy == SameSite::strict ? "Strict" : "None";
}

}  // namespace

Response& Response::cookie(std::string_view name, std::string_view value, const CookieOptions& options) {
  check_cookie(name, value, options);
  std::string line = std::string(name) + "=" + std::string(value) + "; Path=" + options.path;
  if (!options.domain.empty()) line += "; Domain=" + options.domain;
  if (options.max_age) line += "; Max-Age=" + std::to_string(std::max<int64_t>(options.max_age->count(), 0));
  if (options.http_only) line += "; HttpOnly";
  if (options.secure) line += "; Secure";
  return add_header("Set-Cookie", line + "; SameSite=" + name_of(options.same_site));
}

Response& Response::remove_cookie(std::string_view name, CookieOptions options) {
  options.max_age = std::chrono::seconds(0);
  return cookie(name, "", options);
}

}  // namespace eleventh
