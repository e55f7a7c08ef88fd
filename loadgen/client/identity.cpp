#include "loadgen/client/identity.h"

#include <fmt/format.h>

#include <algorithm>

#include "loadgen/base/text.h"
#include "loadgen/request/secrets.h"

namespace eleventh::loadgen {
namespace {

constexpr std::size_t kLongestQuote = 200;

// More is masked than is shown, so that no credential is cut in two and missed.
constexpr std::size_t kLongestSearched = 8192;

// A reply may well name these headers' values, and they are no secret.
bool is_public(const Header& header) {
  const std::string name = to_lower(header.name);
  return name.starts_with("accept") || name.starts_with("content-") || name.starts_with("sec-fetch-") ||
         name == "host" || name == "origin" || name == "te" || name == "user-agent";
}

}  // namespace

std::string Identity::quote(std::string_view reply, const Message& request) const {
  const std::string_view target = request.url.target;
  const std::string credentials = fill(request.url.credentials, variables);
  std::vector<std::string_view> secrets{credentials, target.substr(std::min(target.find('?'), target.size())),
                                        request.body().substr(0, kLongestSearched)};
  for (const Header& header : request.headers) {
    if (!is_public(header)) {
      secrets.push_back(header.value);
    }
  }
  for (const auto& [name, value] : variables) {
    secrets.push_back(value);
  }
  for (const CookieJar::Cookie& cookie : cookies.cookies()) {
    secrets.push_back(cookie.value);
  }
  const std::string masked = mask_text(std::string(reply.substr(0, kLongestSearched)), secrets);
  const std::string line = fmt::format("{}", fmt::join(split(masked, " \t\r\n"), " "));
  return printable(line.substr(0, kLongestQuote)) + (line.size() > kLongestQuote ? "..." : "");
}

}  // namespace eleventh::loadgen
