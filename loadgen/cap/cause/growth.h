// What grew with the users, in the database and among the gauges.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loadgen/cap/evidence/snapshot.h"

namespace eleventh::loadgen::cap {

struct SessionGrowth {
  Sessions sessions;  // As they were under load.
  int before = 0;
  std::optional<int> after;
};

// All counts are of the database that the user named.
struct DatabaseGrowth {
  std::vector<SessionGrowth> groups;  // Those that grew, most growth first.
  int before = 0;
  int loaded = 0;
  int hidden = 0;              // Connections whose state and query this role may not see.
  std::string grew_elsewhere;  // If none grew here, the server's database in which most did.
  std::vector<PoolerPool> pools;
  int port = 0;
  std::string error;

  // How many more there are under load, among those whose state starts so.
  [[nodiscard]] int grown(std::string_view state = "") const;
};

std::optional<DatabaseGrowth> database_growth(const Evidence& evidence);

struct GaugeGrowth {
  std::string series;
  double before = 0;
  double loaded = 0;
};

// The gauges that rose to between `least` and `most`, or by as much.
std::vector<GaugeGrowth> gauges_that_stop_at(const Evidence& evidence, int least, int most);

}  // namespace eleventh::loadgen::cap
