#pragma once

#include <string>

#include "eleventh/db/pool.h"

struct pg_conn;

namespace eleventh::detail {

// Throws std::invalid_argument, with a message that repeats nothing of the URL.
void check_database_url(const std::string& url);

// Blocks, in the name lookup and the password's hashing as well as on the network. The caller checks the
// status, and owns the handle either way.
pg_conn* log_in(const PoolOptions& options);

}  // namespace eleventh::detail
