// For scripts: prints the URL of a throwaway PostgreSQL, which lasts until this process is ended.
#include <unistd.h>

#include <iostream>

#include "support/postgres.h"

int main() {
  const eleventh::support::ThrowawayPostgres database;
  std::cout << database.url() << '\n' << std::flush;
  pause();
}
