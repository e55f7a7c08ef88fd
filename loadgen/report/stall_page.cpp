#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "loadgen/base/text.h"
#include "loadgen/report/pages.h"
#include "loadgen/stall/wording.h"

namespace eleventh::loadgen {
namespace {

// Users who overlap can overtake one another, so the one kept out need not be the next in number.
std::string one_too_many(const Blocked& blocked, int cap) {
  if (blocked.probe) {
    return "then the probe";
  }
  return blocked.trace.user == cap + 1 ? fmt::format("user {}", cap + 1) : "one more";
}

std::string headline_of_limit(const StallResult& result) {
  const auto cap = static_cast<unsigned>(*result.cap);
  const Blocked& blocked = *result.blocked;
  const std::string fate =
      result.verdict == Verdict::kRejects
          ? fmt::format("is refused after {} ({})", to_text(blocked.waited), blocked.trace.failure)
          : "waits in silence";
  switch (result.mode) {
    case Mode::kAbort:
      return fmt::format("The service stops after {}; the next {}.", count_of(cap, "cancelled request"),
                         fate);
    case Mode::kRepeat:
      return fmt::format("The service stops after {}; the next {}.", count_of(cap, "request"), fate);
    case Mode::kBurst:
      return fmt::format("The service completes a burst of {}; in a larger one a request {}.", cap, fate);
    default:
      return fmt::format("The service serves {} at once; {} {}.",
                         count_of(cap, result.mode == Mode::kSlowRead ? "slow reader" : "user"),
                         one_too_many(blocked, *result.cap), fate);
  }
}

std::string headline_of(const StallResult& result) {
  if (result.verdict == Verdict::kInconclusive) {
    return fmt::format("No judgement: {}.", result.reason);
  }
  if (result.verdict != Verdict::kNoLimit) {
    return headline_of_limit(result);
  }
  const auto reached = static_cast<unsigned>(result.reached);
  switch (result.mode) {
    case Mode::kAbort:
      return fmt::format("No limit found: the service still serves after {}.",
                         count_of(reached, "cancelled request"));
    case Mode::kRepeat:
      return fmt::format("No limit found: the service still serves after {}.", count_of(reached, "request"));
    case Mode::kBurst:
      return fmt::format("No limit found: bursts of up to {} completed.", count_of(reached, "request"));
    default:
      if (result.only_connections) {
        return fmt::format("No limit found on idle connections: {} stayed open at once.", reached);
      }
      if (result.baseline->milestone == Milestone::kHeaders) {
        return fmt::format("No limit found: {} got headers and stayed, on a quiet stream.",
                           count_of(reached, "user"));
      }
      return fmt::format("No limit found: nobody stalled with {} at once.", count_of(reached, "user"));
  }
}

std::vector<Row> evidence_of(const StallResult& result) {
  std::vector<Row> rows;
  if (result.baseline) {
    rows.push_back({"baseline", describe(*result.baseline)});
  }
  if (result.verdict == Verdict::kInconclusive && result.reached > 0) {
    rows.push_back({"reached", std::to_string(result.reached)});
  }
  if (result.blocked) {
    rows.push_back({name_of(*result.blocked, result.mode), describe(*result.blocked)});
  }
  if (result.control) {
    rows.push_back({"control", describe(*result.control)});
  }
  if (result.database) {
    std::string label = "database";
    for (const std::string& line : describe(*result.database)) {
      rows.push_back({std::exchange(label, ""), line});
    }
  }
  if (result.release) {
    rows.push_back({"proof", describe(*result.release)});
  }
  if (result.recovers) {
    rows.push_back({"recovery", *result.recovers
                                    ? "full capacity is back once all have left"
                                    : "capacity does not come back in time after all have left"});
  }
  return rows;
}

// Seconds on the timeline, which starts with the first user.
struct Moments {
  double started;
  std::optional<double> served;
  double gone;
};

Moments moments_of(const Trace& user, const StallResult& result) {
  const Instant origin = result.users.front().started;
  const Instant gone = user.gone.value_or(result.started + result.elapsed);
  return {to_seconds(user.started - origin),
          user.served ? std::optional(to_seconds(*user.served - origin)) : std::nullopt,
          to_seconds(gone - origin)};
}

// The first users, those around the first who was kept out, and the last.
std::vector<Lane> timeline_of(const StallResult& result) {
  constexpr int kRun = 12;
  const int first = result.users.front().user;
  const int last = result.users.back().user;
  const int turning = result.blocked && !result.blocked->probe ? result.blocked->trace.user : last;
  std::vector<Lane> lanes;
  int skipped = 0;
  for (const Trace& user : result.users) {
    if (user.user >= first + kRun && std::abs(user.user - turning) > kRun / 2 && user.user <= last - 3) {
      ++skipped;
      continue;
    }
    if (skipped > 0) {
      lanes.push_back({fmt::format("{} more", std::exchange(skipped, 0)), {}});
    }
    const auto [started, served, gone] = moments_of(user, result);
    Lane& lane = lanes.emplace_back(Lane{fmt::format("user {}", user.user), {}});
    lane.spans.push_back({started, served.value_or(gone), Tone::kWarning});
    if (served) {
      lane.spans.push_back({*served, gone, Tone::kGood});
    } else if (user.state == VisitState::kRefused) {
      lane.spans.push_back({gone, gone, Tone::kBad});
    }
  }
  return lanes;
}

Chart::Line level_line(const std::string& name, Tone tone, const std::map<double, int>& changes) {
  Chart::Line line{name, tone, {}};
  double level = 0;
  for (const auto& [second, change] : changes) {
    line.points.emplace_back(second, level);
    line.points.emplace_back(second, level += change);
  }
  return line;
}

std::vector<Chart> charts_of(const StallResult& result) {
  // Changes are gathered in slices of time, which bounds the size of the page.
  const double slice = to_seconds(result.elapsed) / 500;
  const auto sliced = [&](double second) { return static_cast<int>(second / slice) * slice; };
  std::map<double, int> serving;
  std::map<double, int> waiting;
  Chart::Line waits{"until served, refused or gone", Tone::kNeutral, {}};
  for (const Trace& user : result.users) {
    const auto [started, served, gone] = moments_of(user, result);
    ++waiting[sliced(started)];
    --waiting[sliced(served.value_or(gone))];
    if (served) {
      ++serving[sliced(*served)];
      --serving[sliced(gone)];
    }
    waits.points.emplace_back(waits.points.size() + 1, 1000 * (served.value_or(gone) - started));
  }
  return {{"Users at once",
           "seconds",
           {level_line("served", Tone::kGood, serving), level_line("waiting", Tone::kWarning, waiting)}},
          {"Wait in ms", "user, in order of arrival", {waits}, false, result.cap}};
}

}  // namespace

Page to_page(const StallResult& result) {
  Page page{.subject = fmt::format("stall --mode {} {}", name_of(result.mode), result.url),
            .headline = headline_of(result),
            .tone = result.cap ? Tone::kBad : Tone::kGood,
            .evidence = evidence_of(result)};
  if (result.verdict == Verdict::kInconclusive) {
    page.tone = Tone::kWarning;
  }
  if (const Diagnosis diagnosis = diagnose(result); !diagnosis.cause.empty()) {
    page.advice = {{"likely cause", diagnosis.cause}, {"fix", diagnosis.fix}};
  }
  for (const std::string& note : result.notes) {
    page.advice.push_back({"note", note});
  }
  if (result.baseline && !result.users.empty()) {
    page.timeline = timeline_of(result);
    page.charts = charts_of(result);
  }
  return page;
}

}  // namespace eleventh::loadgen
