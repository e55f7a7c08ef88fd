#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "loadgen/base/text.h"
#include "loadgen/cap/report/wording.h"
#include "loadgen/client/trial.h"

namespace eleventh::loadgen::cap {
namespace {

constexpr std::size_t kMostLinesOfASource = 3;

std::string describe(const Baseline& baseline) {
  if (baseline.milestone < kHeaders) {
    return "one user alone gets no response, so only the probe can tell";
  }
  return fmt::format("one user alone: HTTP {}, {} after {}", baseline.status,
                     name_of(baseline.milestone, baseline), to_text(baseline.took));
}

std::string describe(const Blocked& blocked) {
  const Visit& visit = blocked.visit;
  const std::string waited = to_text(blocked.waited);
  if (visit.failure) {
    return fmt::format("refused after {}: {}", waited, describe_failure(*visit.failure));
  }
  if (blocked.served_late) {
    return fmt::format("waited {} with no error, until another user had finished", waited);
  }
  if (blocked.reached < kHeaders) {
    return fmt::format("waiting for {}: {}", waited,
                       blocked.reached == kNothing ? "the connection is not accepted, and no error"
                                                   : "no response, no error");
  }
  return fmt::format("waiting for {}: HTTP {}{}, then no data and no error", waited, visit.status,
                     blocked.reached > kHeaders ? " and a greeting" : "");
}

std::string describe(const ControlAnswer& control, const std::string& url) {
  if (control.answered) {
    return fmt::format("{} still answers: HTTP {} in {}", url, control.status, to_text(control.took));
  }
  if (control.queued) {
    return fmt::format("{} waits too: it answered after {}, when a user's request had ended", url,
                       to_text(control.took));
  }
  if (control.status >= 400) {
    return fmt::format("{} fails too: HTTP {}", url, control.status);
  }
  return fmt::format("{} is stuck too: no answer for {}", url, to_text(control.took));
}

std::string describe(const Release& release) {
  const std::string leaving = release.leavers == 1 ? fmt::format("user {} leaves", release.leaver)
                                                   : fmt::format("{} users leave", release.leavers);
  if (!release.after) {
    return leaving + ", and still nobody is served";
  }
  return fmt::format("{}, and {} is served {} later", leaving,
                     release.served_user == 0 ? "the probe" : fmt::format("user {}", release.served_user),
                     to_text(*release.after));
}

std::string describe(const Estimate& estimate) {
  const Round& round = estimate.plateau;
  return fmt::format(
      "each takes {} with no queue, and {} with {} users: {:.1f} are served at once (± {:.1f})",
      to_text(estimate.alone), to_text(round.cycles.mean()), round.users, estimate.served,
      2 * estimate.error * estimate.served);
}

std::vector<std::string> describe(const DatabaseGrowth& database) {
  const bool shared = std::ranges::any_of(database.groups, [&](const SessionGrowth& group) {
    return group.sessions.application != database.groups.front().sessions.application;
  });
  std::vector<std::string> lines;
  for (const auto& [sessions, before, after] : database.groups) {
    if (!sessions.state.empty() && lines.size() < kMostLinesOfASource) {
      lines.push_back(fmt::format(
          "{}{} {} ({} before{}){}{}", count_of(static_cast<unsigned>(sessions.count), "connection"),
          shared && !sessions.application.empty() ? " of " + sessions.application : "", sessions.state,
          before, after ? fmt::format(", {} after", *after) : "", sessions.query.empty() ? "" : ": ",
          sessions.query));
    }
  }
  for (const PoolerPool& pool : database.pools | std::views::take(kMostLinesOfASource)) {
    lines.push_back(fmt::format("PgBouncer's pool \"{}\": {} server connections in use, {} clients waiting",
                                pool.database, pool.servers_active, pool.clients_waiting));
  }
  if (database.hidden > 0) {
    lines.push_back(fmt::format(
        "{} connections ({} before), but this role may not see the state or query of {} of them; use "
        "the service's role, or GRANT pg_monitor",
        database.loaded, database.before, database.hidden));
  }
  if (!database.error.empty()) {
    lines.push_back(database.error);
  }
  if (lines.empty()) {
    lines.push_back(fmt::format("no connections grew with the users ({} before, {} now)", database.before,
                                database.loaded));
  }
  if (!database.grew_elsewhere.empty()) {
    lines.push_back(
        fmt::format("some grew in the database \"{}\"; if the service uses that one, name it in --database",
                    database.grew_elsewhere));
  }
  return lines;
}

std::string describe(const std::vector<Station>& stations) {
  std::string text = count_of(static_cast<unsigned>(stations.front().onward), "user");
  for (const Station& station : stations | std::views::drop(1)) {
    text +=
        fmt::format(" -> {}{}", station.name, station.onward > 0 ? fmt::format(" {}", station.onward) : "");
  }
  return text;
}

std::string label_of(const Blocked& blocked, Pattern pattern) {
  if (blocked.visit.role == Role::kProbe) {
    return "probe";
  }
  return pattern == Pattern::kHeld ? fmt::format("user {}", blocked.visit.user) : "a request";
}

void add_lines(std::vector<Row>& rows, std::string label, const std::vector<std::string>& lines) {
  for (const std::string& line : lines) {
    rows.push_back({std::exchange(label, ""), line});
  }
}

void add_sources(std::vector<Row>& rows, const Conclusion& conclusion) {
  if (const std::vector<Station> stations = stations_of(conclusion); !stations.empty()) {
    rows.push_back({"connections", describe(stations)});
  }
  if (conclusion.database) {
    add_lines(rows, "database", describe(*conclusion.database));
  }
  std::vector<std::string> gauges;
  for (const GaugeGrowth& gauge : conclusion.gauges | std::views::take(kMostLinesOfASource)) {
    gauges.push_back(fmt::format("{} rose from {:g} to {:g}", gauge.series, gauge.before, gauge.loaded));
  }
  add_lines(rows, "metrics", gauges);
}

}  // namespace

std::vector<Station> stations_of(const Conclusion& conclusion) {
  const Route& route = conclusion.route;
  if (route.empty() || !conclusion.limit) {
    return {};
  }
  const Limit& limit = *conclusion.limit;
  const auto leads_to_limit = [&](const Outflow& outflow) {
    std::optional<std::size_t> hop = limit.hop;
    while (hop && hop != outflow.hop) {
      hop = route[*hop].parent;
    }
    return hop.has_value();
  };
  std::vector<Station> stations{
      {.name = "users", .onward = std::max(conclusion.users, route.front().arrivals)}};
  for (std::optional<std::size_t> index = 0; index;) {
    const std::vector<Outflow>& outflows = route[*index].outflows;
    const bool full = index == limit.hop;
    auto onward = full && limit.pool ? std::ranges::find(outflows, limit.pool->peer, &Outflow::peer)
                                     : std::ranges::find_if(outflows, leads_to_limit);
    onward = onward == outflows.end() ? outflows.begin() : onward;
    stations.push_back({route[*index].name(), onward == outflows.end() ? 0 : onward->open,
                        full ? std::string(name_of(limit.resource)) : ""});
    index = onward == outflows.end() ? std::nullopt : onward->hop;
    if (onward != outflows.end() && !index) {
      stations.push_back({.name = onward->peer});
    }
  }
  return stations;
}

std::vector<Row> evidence_of(const Test& test, const std::string& control_url) {
  const Verdict& verdict = test.verdict();
  std::vector<Row> rows;
  if (test.record.baseline && verdict.pattern != Pattern::kBuffering) {
    rows.push_back({"baseline", describe(*test.record.baseline)});
  }
  if (verdict.finding == Finding::kInconclusive && verdict.reached > 0) {
    rows.push_back({"reached", std::to_string(verdict.reached)});
  }
  if (verdict.estimate) {
    rows.push_back({"pace", describe(*verdict.estimate)});
  }
  if (verdict.pattern == Pattern::kBurst) {
    rows.push_back(
        {"burst", fmt::format("{} at once did not complete; it can depend on timing", *verdict.failed_size)});
  }
  if (verdict.blocked) {
    rows.push_back({label_of(*verdict.blocked, verdict.pattern), describe(*verdict.blocked)});
  }
  if (verdict.control && !control_url.empty()) {
    rows.push_back({"control", describe(*verdict.control, control_url)});
  }
  add_sources(rows, test.conclusion);
  if (verdict.release) {
    rows.push_back({"proof", describe(*verdict.release)});
  }
  if (verdict.recovers && verdict.pattern != Pattern::kQueue) {
    rows.push_back({"recovery", *verdict.recovers
                                    ? "full capacity is back once all have left"
                                    : "capacity does not come back in time after all have left"});
  }
  if (verdict.aftermath == Aftermath::kWedged) {
    rows.push_back({"afterwards", "the test left the service wedged: it serves nobody, and needs a restart"});
  } else if (verdict.aftermath == Aftermath::kCrashed) {
    rows.push_back({"afterwards", "the service has crashed: it refuses connections, and needs a restart"});
  }
  return rows;
}

}  // namespace eleventh::loadgen::cap
