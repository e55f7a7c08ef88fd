#include "db/login.h"

#include <libpq-fe.h>

#include <array>
#include <memory>
#include <stdexcept>

namespace eleventh::detail {

void check_database_url(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> parsed(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  bool valid = parsed != nullptr;
  // An unescaped "@" or "/" in a password moves part of it into fields that libpq's errors repeat.
  for (const PQconninfoOption* option = parsed.get(); valid && option->keyword != nullptr; ++option) {
    const std::string_view key = option->keyword;
    const std::string_view value = option->val != nullptr ? option->val : "";
    if (key == "port") valid = value.find_first_not_of("0123456789,") == std::string_view::npos;
    if (key == "host" || key == "dbname") valid = value.find('@', 1) == std::string_view::npos;
  }
  if (!valid) {
    throw std::invalid_argument(
        "the database URL is malformed; write postgresql://user:password@host:port/name, with special "
        "characters percent-encoded");
  }
}

PGconn* log_in(const PoolOptions& options) {
  // The URL, as dbname, overrides what stands before it. Keep-alives find a vanished server within a minute.
  const std::array keys{"connect_timeout",  "keepalives_idle",           "keepalives_interval",
                        "keepalives_count", "fallback_application_name", "dbname",
                        "application_name", "client_encoding",           static_cast<const char*>(nullptr)};
  const std::array values{
      "10", "30", "10", "3", "eleventh", options.url.c_str(), options.application_name.c_str(), "UTF8"};
  return PQconnectdbParams(keys.data(), values.data(), 1);
}

}  // namespace eleventh::detail
