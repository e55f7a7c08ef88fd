#include "eleventh/http/cors.h"

#include <fmt/format.h>

#include <algorithm>

#include "http/text.h"

namespace eleventh {
namespace {

// As browsers send it: in lower case, and without a default port or a last slash.
std::string normal_origin(std::string origin) {
  if (origin == "*") return origin;
  std::ranges::transform(origin, origin.begin(), detail::to_lower);
  if (origin.ends_with('/')) origin.pop_back();
  const size_t scheme_end = origin.find("://");
  if (scheme_end == std::string::npos || !detail::is_made_of(origin.substr(scheme_end + 3), ".-_:[]"))
    throw std::invalid_argument("'" + origin + "' is no origin; write one such as https://app.example");
  if ((origin.starts_with("http:") && origin.ends_with(":80")) ||
      (origin.starts_with("https:") && origin.ends_with(":443"))) {
    origin.erase(origin.rfind(':'));
  }
  return origin;
}

class Cors {
 public:
  explicit Cors(CorsOptions options) : options_(std::move(options)) {
    for (std::string& origin : options_.origins) origin = normal_origin(origin);
    if (options_.credentials && lists("*"))
      throw std::invalid_argument("with credentials, any page could act as the user; list the origins");
    if (!options_.path.starts_with('/')) throw std::invalid_argument("the path for CORS must start with /");
    if (options_.path.ends_with('/')) options_.path.pop_back();
  }

  void operator()(Exchange& exchange) const {
    const Request& request = exchange.request();
    if (!covers(request.path())) return;
    const std::optional<std::string_view> origin = request.header("Origin");
    const std::optional<std::string_view> method = request.header("Access-Control-Request-Method");
    const bool allowed = lists("*") || (origin && lists(*origin));

    Response& response = exchange.response();
    response.add_header("Vary", "Origin");
    if (allowed) allow(response, lists("*") ? "*" : origin.value_or(""));
    if (request.method() != "OPTIONS" || !origin || !method) return;

    if (!allowed) throw InputError(403, "pages of this origin may not call this service");
    response.add_header("Vary", "Access-Control-Request-Method, Access-Control-Request-Headers");
    response.header("Access-Control-Allow-Methods", *method);
    if (const auto headers = request.header("Access-Control-Request-Headers"))
      response.header("Access-Control-Allow-Headers", *headers);
    response.header("Access-Control-Max-Age", std::to_string(options_.max_age.count()));
    exchange.send(204);
  }

 private:
  bool lists(std::string_view origin) const { return std::ranges::contains(options_.origins, origin); }

  bool covers(std::string_view path) const {
    return path.starts_with(options_.path) &&
           (path.size() == options_.path.size() || path[options_.path.size()] == '/');
  }

  void allow(Response& response, std::string_view origin) const {
    response.header("Access-Control-Allow-Origin", origin);
    if (options_.credentials) response.header("Access-Control-Allow-Credentials", "true");
    if (!options_.exposed_headers.empty())
      response.header("Access-Control-Expose-Headers",
                      fmt::to_string(fmt::join(options_.exposed_headers, ", ")));
  }

  CorsOptions options_;
};

}  // namespace

Handler cors(CorsOptions options) { return Cors(std::move(options)); }

}  // namespace eleventh
