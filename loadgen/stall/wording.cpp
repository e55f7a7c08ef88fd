#include "loadgen/stall/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "loadgen/base/text.h"

namespace eleventh::loadgen {

std::string_view name_of(Mode mode) {
  constexpr std::array kNames{"hold", "slow-read", "abort", "repeat", "burst"};
  return kNames.at(static_cast<std::size_t>(mode));
}

std::string_view name_of(Verdict verdict) {
  constexpr std::array kNames{"stall", "rejects", "no_limit", "inconclusive"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

std::string_view name_of(Milestone milestone) {
  constexpr std::array kNames{"nothing", "headers", "first data", "completion"};
  return kNames.at(static_cast<std::size_t>(milestone));
}

std::string name_of(const Blocked& blocked, Mode mode) {
  if (blocked.probe) {
    return "probe";
  }
  if (mode == Mode::kBurst) {
    return "a request";
  }
  return fmt::format("{} {}", is_holding(mode) ? "user" : "request", blocked.trace.user);
}

std::string describe(const Baseline& baseline) {
  if (baseline.milestone == Milestone::kNone) {
    return "one user alone gets no response, so only the probe can tell";
  }
  return fmt::format("one user alone: HTTP {}, {} after {}", baseline.status, name_of(baseline.milestone),
                     to_text(baseline.took));
}

std::string describe(const Blocked& blocked) {
  const Trace& trace = blocked.trace;
  const std::string waited = to_text(blocked.waited);
  if (!trace.failure.empty()) {
    return fmt::format("refused after {}: {}", waited, trace.failure);
  }
  if (trace.served) {
    return fmt::format("waited {} with no error, until another user had finished", waited);
  }
  if (!trace.connected) {
    return fmt::format("waiting for {}: the connection is not accepted, and no error", waited);
  }
  if (!trace.headers) {
    return fmt::format("waiting for {}: no response, no error", waited);
  }
  return fmt::format("waiting for {}: HTTP {}, then {} and no error", waited, trace.status,
                     trace.first_data ? "no end" : "no data");
}

std::string describe(const ControlAnswer& control) {
  if (control.answered) {
    return fmt::format("{} still answers: HTTP {} in {}", control.url, control.status, to_text(control.took));
  }
  if (control.queued) {
    return fmt::format("{} waits too: it answered after {}, when a user's request had ended", control.url,
                       to_text(control.took));
  }
  if (control.status >= 400) {
    return fmt::format("{} fails too: HTTP {}", control.url, control.status);
  }
  return fmt::format("{} is stuck too: no answer for {}", control.url, to_text(control.took));
}

std::string describe(const Release& release) {
  const std::string leaving = release.leavers == 1 ? fmt::format("user {} leaves", release.leaver)
                                                   : fmt::format("{} users leave", release.leavers);
  if (!release.after) {
    return leaving + ", and still nobody is served";
  }
  const std::string skipped = release.refused_before > 0
                                  ? fmt::format(" ({} before it had been refused)", release.refused_before)
                                  : "";
  return fmt::format("{}, and {} is served {} later{}", leaving,
                     release.served_user == 0 ? "the probe" : fmt::format("user {}", release.served_user),
                     to_text(*release.after), skipped);
}

std::vector<std::string> describe(const DatabaseEvidence& database) {
  constexpr std::size_t kMostGroups = 3;
  const bool shared = std::ranges::any_of(database.groups, [&](const SessionGroup& group) {
    return group.application != database.groups.front().application;
  });
  std::vector<std::string> lines;
  for (const SessionGroup& group : database.groups) {
    if (!group.state.empty() && lines.size() < kMostGroups) {
      const std::string owner = shared && !group.application.empty() ? " of " + group.application : "";
      lines.push_back(fmt::format(
          "{}{} {} ({} before{}){}{}", count_of(static_cast<unsigned>(group.loaded), "connection"), owner,
          group.state, group.before, group.after ? fmt::format(", {} after", *group.after) : "",
          group.query.empty() ? "" : ": ", group.query));
    }
  }
  if (database.hidden > 0) {
    lines.push_back(
        fmt::format("{} connections ({} before), but this role may not see the state or query of "
                    "{} of them; use the service's role, or GRANT pg_monitor",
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

}  // namespace eleventh::loadgen
