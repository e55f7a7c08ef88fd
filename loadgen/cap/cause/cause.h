// Names what ran out, from a verdict and the evidence. All of it is pure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "loadgen/cap/cause/growth.h"
#include "loadgen/cap/cause/route.h"
#include "loadgen/cap/verdict.h"

namespace eleventh::loadgen::cap {

enum class Resource : std::uint8_t {
  kPool,
  kWorkers,
  kProxy,
  kSession,
  kConnection,
  kRate,
  kDescriptors,
  kBuffering,
  kCpu,
  kUnknown,
};

struct Limit {
  Resource resource = Resource::kUnknown;
  std::string program;                // In which users queue or are turned away, if that can be seen.
  std::optional<std::size_t> hop;     // Its place in the route.
  std::optional<Outflow> pool;        // The connections that ran out.
  bool database = false;              // They go to a database.
  std::optional<int> size;            // Of the resource, where it was counted.
  std::vector<std::string> evidence;  // What the name rests on, in words.
};

struct Conclusion {
  Verdict verdict;  // The judge's, with a count in place of an estimate where the evidence has one.
  std::optional<Limit> limit;
  Route route;
  int users = 0;  // Who were asking when the route was traced.
  std::optional<DatabaseGrowth> database;
  std::vector<GaugeGrowth> gauges;
};

Conclusion conclude(const Record& record, Verdict verdict, const Evidence& evidence);

// The cause of a limit and what to do about it, in words. Both are empty if there is none.
struct Advice {
  std::string cause;
  std::string fix;
};
Advice advise(const Record& record, const Conclusion& conclusion);

}  // namespace eleventh::loadgen::cap
