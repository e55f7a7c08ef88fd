// Prints the URL of a throwaway PostgreSQL, which lasts until standard input closes.
#include <iostream>
#include <limits>

#include "fixtures/launch/postgres.h"

int main() {
  const eleventh::launch::ThrowawayPostgres database;
  std::cout << database.url() << '\n' << std::flush;
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
}
