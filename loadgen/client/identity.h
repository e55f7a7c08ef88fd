#pragma once

#include <string>
#include <string_view>

#include "loadgen/request/cookie_jar.h"
#include "loadgen/request/message.h"
#include "loadgen/request/variables.h"

namespace eleventh::loadgen {

// What sets one user's requests apart from another's.
struct Identity {
  Variables variables;
  CookieJar cookies;

  // The start of what a server said, on one line, without this user's credentials or those in `request`.
  [[nodiscard]] std::string quote(std::string_view reply, const Message& request) const;
};

}  // namespace eleventh::loadgen
