#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "loadgen/cap/report/reports.h"
#include "loadgen/cap/report/wording.h"

namespace eleventh::loadgen::cap {
namespace {

// A user's visit, in seconds from the first one's start.
struct Stay {
  int user = 0;
  double started = 0;
  std::optional<double> served;
  double gone = 0;
  bool refused = false;
};

std::vector<Stay> stays_of(const Test& test) {
  const Record& record = test.record;
  const Milestone milestone = test.verdict().milestone.value_or(record.baseline->milestone);
  std::vector<Stay> stays;
  std::optional<Instant> origin;
  for (const Visit& visit : record.visits) {
    if (visit.role == Role::kUser) {
      origin = origin.value_or(visit.started);
      const std::optional<Instant> served = visit.reached(milestone);
      stays.push_back({visit.user, to_seconds(visit.started - *origin),
                       served ? std::optional(to_seconds(*served - *origin)) : std::nullopt,
                       to_seconds(visit.gone.value_or(record.ended) - *origin), visit.failure.has_value()});
    }
  }
  return stays;
}

// The first users, those around the first who was kept out, and the last.
std::vector<Lane> timeline_of(const std::vector<Stay>& stays, const Verdict& verdict) {
  constexpr int kFirstShown = 12;
  constexpr int kShownAround = 6;
  constexpr int kLastShown = 3;
  const int last = stays.back().user;
  const int turning =
      verdict.blocked && verdict.blocked->visit.role == Role::kUser ? verdict.blocked->visit.user : last;
  std::vector<Lane> lanes;
  int skipped = 0;
  for (const Stay& stay : stays) {
    if (stay.user > kFirstShown && std::abs(stay.user - turning) > kShownAround &&
        stay.user <= last - kLastShown) {
      ++skipped;
      continue;
    }
    if (skipped > 0) {
      lanes.push_back({fmt::format("{} more", std::exchange(skipped, 0)), {}});
    }
    Lane& lane = lanes.emplace_back(Lane{fmt::format("user {}", stay.user), {}});
    lane.spans.push_back({stay.started, stay.served.value_or(stay.gone), Tone::kWarning});
    if (stay.served) {
      lane.spans.push_back({*stay.served, stay.gone, Tone::kGood});
    } else if (stay.refused) {
      lane.spans.push_back({stay.gone, stay.gone, Tone::kBad});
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

std::vector<Chart> charts_of(const std::vector<Stay>& stays, const Test& test) {
  // Changes are gathered in slices of time, and few waits are drawn, which bounds the size of the page.
  constexpr int kSlices = 500;
  constexpr std::size_t kMostWaits = 2000;
  const double slice = to_seconds(test.record.ended - test.record.started) / kSlices;
  const auto sliced = [&](double second) { return static_cast<int>(second / slice) * slice; };
  std::map<double, int> serving;
  std::map<double, int> waiting;
  Chart::Line waits{"until served, refused or gone", Tone::kNeutral, {}};
  for (const Stay& stay : stays) {
    ++waiting[sliced(stay.started)];
    --waiting[sliced(stay.served.value_or(stay.gone))];
    if (stay.served) {
      ++serving[sliced(*stay.served)];
      --serving[sliced(stay.gone)];
    }
    if (static_cast<std::size_t>(stay.user) % ((stays.size() / kMostWaits) + 1) == 0) {
      waits.points.emplace_back(stay.user, 1000 * (stay.served.value_or(stay.gone) - stay.started));
    }
  }
  return {{"Users at once",
           "seconds",
           {level_line("served", Tone::kGood, serving), level_line("waiting", Tone::kWarning, waiting)}},
          {"Wait in ms", "user, in order of arrival", {waits}, false, test.verdict().cap}};
}

std::string caveat_of(const Test& test) {
  if (test.verdict().finding != Finding::kNoLimit) {
    return "";
  }
  const Record& record = test.record;
  if (record.plan.mode == Mode::kRepeat && record.baseline->status >= 400 && !record.plan.has_probe) {
    return "This URL fails anyway, so a quick refusal with the same status would go unseen. Give --probe to "
           "rule that out.";
  }
  if (can_wedge(record.plan.mode)) {
    return "";
  }
  if (record.baseline->shape == Shape::kQuickReply) {
    return "The response ends at once, so users held only their idle connections. For a pool behind short "
           "requests use sweep.";
  }
  if (record.baseline->shape == Shape::kSilence) {
    return "No user got a response, as in a long poll. The pass rests on the probe alone.";
  }
  return test.verdict().quiet && !record.plan.has_probe
             ? "The stream went quiet for everybody. A slot that is taken only after what they got shows "
               "with --probe."
             : "";
}

}  // namespace

void add_findings(Page& page, const Test& test) {
  const Conclusion& conclusion = test.conclusion;
  if (const std::optional<Limit>& limit = conclusion.limit) {
    const Advice advice = advise(test.record, conclusion);
    page.advice.push_back(
        {"ran out", fmt::format("{}{}{}", name_of(limit->resource),
                                limit->program.empty() ? "" : ", in " + limit->program,
                                limit->resource == Resource::kPool && limit->pool && limit->pool->port != 0
                                    ? fmt::format(", to port {}", limit->pool->port)
                                    : "")});
    std::string label = "because";
    for (const std::string& line : limit->evidence) {
      page.advice.push_back({std::exchange(label, ""), line});
    }
    page.advice.push_back({"likely cause", advice.cause});
    page.advice.push_back({"fix", advice.fix});
    page.route = stations_of(conclusion);
  }
  for (const std::string& note : conclusion.verdict.notes) {
    page.advice.push_back({"note", note});
  }
}

Page stall_page(const Subject& subject, const Test& test) {
  const Verdict& verdict = test.verdict();
  Page page{.subject = fmt::format("stall --mode {} {}", name_of(test.record.plan.mode), subject.url),
            .headline = headline_of(test),
            .tone = verdict.cap ? Tone::kBad
                                : (verdict.finding == Finding::kNoLimit ? Tone::kGood : Tone::kWarning),
            .evidence = evidence_of(test, subject.control_url)};
  add_findings(page, test);
  if (std::string caveat = caveat_of(test); !caveat.empty()) {
    page.advice.push_back({"note", std::move(caveat)});
  }
  if (!test.record.baseline) {
    return page;
  }
  if (verdict.pattern == Pattern::kQueue ||
      (test.record.baseline->shape == Shape::kReply && steps_of(test.record).size() > 1)) {
    page.charts = pace_charts(test);
  } else {
    const std::vector<Stay> stays = stays_of(test);
    page.timeline = timeline_of(stays, verdict);
    page.charts = charts_of(stays, test);
  }
  return page;
}

Page check_page(const Subject& subject, const Check& check) {
  const Test& decisive = check.tests[check.decisive];
  Page page = stall_page(subject, decisive);
  page.subject = "check " + subject.url;
  std::vector<Row> others;
  for (const Test& test : check.tests) {
    if (&test != &decisive) {
      others.push_back({std::string(name_of(test.record.plan.mode)), headline_of(test)});
    }
  }
  for (const Mode mode : check.skipped) {
    others.push_back(
        {std::string(name_of(mode)), "Not tried, as it can wedge a faulty service. Add --yes to allow it."});
  }
  page.evidence.insert(page.evidence.end(), others.begin(), others.end());
  return page;
}

}  // namespace eleventh::loadgen::cap
