#include <fmt/format.h>

#include <boost/json/array.hpp>
#include <boost/json/value.hpp>
#include <map>

#include "loadgen/base/text.h"
#include "loadgen/cap/judge/curve.h"
#include "loadgen/cap/report/reports.h"
#include "loadgen/cap/report/wording.h"
#include "loadgen/report/json.h"

namespace eleventh::loadgen::cap {
namespace {

namespace json = boost::json;

std::optional<Curve> curve_of(const Test& test) { return fit_curve(test.record, test.record.plan.max); }

std::string_view bottleneck_of(const Test& test) {
  const Verdict& verdict = test.verdict();
  if (!verdict.cap) {
    return verdict.estimate && verdict.estimate->plateau.cpu.generator_full()
               ? "generator"
               : (verdict.finding == Finding::kNoLimit || test.record.ending == Record::Ending::kInterrupted
                      ? "none"
                      : "unknown");
  }
  const Resource resource = test.conclusion.limit->resource;
  if (resource == Resource::kCpu || resource == Resource::kRate) {
    return name_of(resource);
  }
  const bool cpu_seen = verdict.estimate && verdict.estimate->plateau.cpu.server_cores;
  return verdict.pattern == Pattern::kQueue &&
                 (cpu_seen || !verdict.estimate || resource != Resource::kUnknown)
             ? "cap"
             : "unknown";
}

std::string headline_of_sweep(const Test& test) {
  const Verdict& verdict = test.verdict();
  const std::string users = count_of(static_cast<unsigned>(verdict.reached), "user");
  if (verdict.finding == Finding::kNoLimit) {
    return fmt::format("No knee found: throughput still grows at {}.", users);
  }
  if (verdict.failed_size) {
    return fmt::format("Throughput peaks at about {}, and at {} nothing succeeds.", users,
                       *verdict.failed_size);
  }
  if (verdict.pattern == Pattern::kQueue) {
    return fmt::format("Throughput stops growing at {}, at {:.0f} requests a second.", users,
                       curve_of(test)->plateau->per_second());
  }
  return headline_of(test);
}

json::object json_of(const Round& round) {
  const auto ok = static_cast<std::int64_t>(round.cycles.count);
  return {{"users", round.users},
          {"started", ok + round.failures + round.unfinished},
          {"ok", ok},
          {"failed", round.failures},
          {"unfinished", round.unfinished},
          {"ok_per_s", round.per_second()},
          {"latency_ms", percentiles_of(round.cycles)},
          {"generator_busy", round.cpu.generator_busy},
          {"server_cores", round.cpu.server_cores ? json::value(*round.cpu.server_cores) : json::value()}};
}

}  // namespace

std::vector<const Round*> steps_of(const Record& record) {
  std::map<int, const Round*> longest;
  for (const Round& round : record.rounds) {
    if (round.kind != Round::Kind::kBurst && round.role == Role::kUser) {
      const Round*& kept = longest[round.users];
      kept = kept == nullptr || round.deliveries >= kept->deliveries ? &round : kept;
    }
  }
  std::vector<const Round*> steps;
  steps.reserve(longest.size());
  for (const auto& [users, round] : longest) {
    steps.push_back(round);
  }
  return steps;
}

std::vector<Chart> pace_charts(const Test& test) {
  const bool replies = test.record.baseline->whole_reply();
  const std::optional<int> cap = test.verdict().cap;
  Chart throughput{
      replies ? "Requests a second" : "Events a second", "users", {{"ok", Tone::kGood}}, true, cap};
  Chart latency{replies ? "Latency in ms" : "Gap in ms",
                "users",
                {{"p50", Tone::kNeutral}, {"p99", Tone::kWarning}},
                true,
                cap};
  for (const Round* round : steps_of(test.record)) {
    throughput.lines[0].points.emplace_back(round->users, round->per_second());
    latency.lines[0].points.emplace_back(round->users, to_ms(round->cycles.percentile(50)));
    latency.lines[1].points.emplace_back(round->users, to_ms(round->cycles.percentile(99)));
  }
  return {throughput, latency};
}

Page sweep_page(const Subject& subject, const Test& test) {
  Page page{.subject = "sweep " + subject.url,
            .headline = headline_of_sweep(test),
            .tone = test.verdict().finding == Finding::kInconclusive ? Tone::kWarning : Tone::kNeutral,
            .evidence = evidence_of(test, ""),
            .table = {{"users", "ok/s", "mean", "p99", "failed"}},
            .charts = pace_charts(test)};
  for (const Round* round : steps_of(test.record)) {
    page.table.push_back({std::to_string(round->users), fmt::format("{:.1f}", round->per_second()),
                          to_text(round->cycles.mean()), to_text(round->cycles.percentile(99)),
                          std::to_string(round->failures)});
  }
  add_findings(page, test);
  return page;
}

json::object sweep_json(const Subject& subject, const Test& test) {
  const Verdict& verdict = test.verdict();
  const std::optional<Curve> curve = curve_of(test);
  json::object report = start_report("sweep", subject.url);
  report["cap"] = verdict.cap ? json::value(*verdict.cap) : json::value();
  report["bottleneck"] = bottleneck_of(test);
  report["ok_per_s"] =
      curve && (verdict.cap || verdict.estimate) ? json::value(curve->plateau->per_second()) : json::value();
  report["service_ms"] = curve ? 1000 * curve->pace : to_ms(test.record.baseline->took);
  report["collapsed_at"] = verdict.failed_size ? json::value(*verdict.failed_size) : json::value();
  add_findings(report, test);
  json::array& steps = report["steps"].emplace_array();
  for (const Round* round : steps_of(test.record)) {
    steps.push_back(json_of(*round));
  }
  return report;
}

}  // namespace eleventh::loadgen::cap
