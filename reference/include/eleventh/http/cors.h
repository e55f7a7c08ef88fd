// Lets pages of other origins call the app.
//
//   app.on_request(cors({.origins = {"https://app.example"}, .credentials = true}));
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "eleventh/http/exchange.h"

namespace eleventh {

struct CorsOptions {
  std::vector<std::string> origins;  // Each a scheme, a host and maybe a port; or "*" for all.
  bool credentials = false;          // Whether they may send cookies. Not with "*".
  std::string path = "/";            // It covers this path and those below it.
  std::vector<std::string> exposed_headers;
  std::chrono::seconds max_age = std::chrono::hours(2);  // For which a browser may remember a preflight.
};

// A hook for on_request, so that it answers preflights ahead of any login and marks errors too. An origin
// that is allowed may use any method and header. Throws std::invalid_argument for an origin that could never
// match.
Handler cors(CorsOptions options);

}  // namespace eleventh
