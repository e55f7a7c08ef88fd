#pragma once

#include <libpq-fe.h>

#include <string>

#include "eleventh/db/pool.h"

namespace eleventh::detail {

// Throws std::invalid_argument, with a message that repeats nothing of the URL.
void check_database_url(const std::string& url);

// Blocks, in the name lookup and the password's hashing as well as on the network. The caller checks the
// status, and owns the handle either way.
PGconn* log_in(const PoolOptions& options);

}  // namespace eleventh::detail
