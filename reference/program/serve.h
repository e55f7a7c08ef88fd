// A service with the trap, its fix, and a route for each benchmark.
#pragma once

#include "eleventh/db/pool.h"
#include "eleventh/http/server.h"
#include "eleventh/threads/runtime.h"

namespace eleventh::program {

struct ServeOptions {
  RuntimeOptions runtime;
  ServerOptions server;
  PoolOptions pool;  // With no URL, a throwaway PostgreSQL is started.
};

// Announces its address on standard output, serves until a signal, and returns the exit status.
int serve(ServeOptions options);

}  // namespace eleventh::program
