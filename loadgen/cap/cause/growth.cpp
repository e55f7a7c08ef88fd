#include "loadgen/cap/cause/growth.h"

#include <algorithm>
#include <cmath>

namespace eleventh::loadgen::cap {
namespace {

int count_of_group(const SessionGroups& groups, const std::string& key) {
  const auto found = groups.find(key);
  return found == groups.end() ? 0 : found->second.count;
}

std::string most_grown_elsewhere(const DatabaseState& before, const DatabaseState& loaded) {
  std::string name;
  int most = 0;
  for (const auto& [database, groups] : loaded.elsewhere) {
    const auto earlier = before.elsewhere.find(database);
    int grown = 0;
    for (const auto& [key, group] : groups) {
      grown += std::max(
          group.count - (earlier == before.elsewhere.end() ? 0 : count_of_group(earlier->second, key)), 0);
    }
    if (grown > most) {
      most = grown;
      name = database;
    }
  }
  return name;
}

}  // namespace

int DatabaseGrowth::grown(std::string_view state) const {
  int count = 0;
  for (const SessionGrowth& group : groups) {
    count += group.sessions.state.starts_with(state) ? group.sessions.count - group.before : 0;
  }
  return count;
}

std::optional<DatabaseGrowth> database_growth(const Evidence& evidence) {
  if (!evidence.before || !evidence.loaded || !evidence.loaded->database) {
    return std::nullopt;
  }
  const DatabaseState& before = *evidence.before->database;
  const DatabaseState& loaded = *evidence.loaded->database;
  DatabaseGrowth growth{.pools = loaded.pools, .port = loaded.port, .error = loaded.error};
  for (const auto& [key, group] : before.sessions) {
    growth.before += group.count;
  }
  for (const auto& [key, group] : loaded.sessions) {
    growth.loaded += group.count;
    growth.hidden += group.state.empty() ? group.count : 0;
    if (const int earlier = count_of_group(before.sessions, key); group.count > earlier) {
      growth.groups.push_back({group, earlier});
      if (evidence.after && evidence.after->database->error.empty()) {
        growth.groups.back().after = count_of_group(evidence.after->database->sessions, key);
      }
    }
  }
  std::ranges::sort(growth.groups, {},
                    [](const SessionGrowth& group) { return group.before - group.sessions.count; });
  if (growth.groups.empty()) {
    growth.grew_elsewhere = most_grown_elsewhere(before, loaded);
  }
  return growth;
}

std::vector<GaugeGrowth> gauges_that_stop_at(const Evidence& evidence, int least, int most) {
  std::vector<GaugeGrowth> gauges;
  if (!evidence.before || !evidence.loaded) {
    return gauges;
  }
  const auto fits = [&](double value) {
    return value >= least && value <= most && value == std::floor(value);
  };
  for (const auto& [series, loaded] : evidence.loaded->gauges) {
    const auto found = evidence.before->gauges.find(series);
    const double before = found == evidence.before->gauges.end() ? 0 : found->second;
    if (loaded > before && (fits(loaded) || fits(loaded - before))) {
      gauges.push_back({series, before, loaded});
    }
  }
  return gauges;
}

}  // namespace eleventh::loadgen::cap
