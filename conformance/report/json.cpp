#include <span>

#include "conformance/base/text.h"
#include "conformance/report/explain.h"
#include "conformance/report/report.h"

namespace eleventh::conformance {
namespace {

json::array array_of_lines(const std::vector<std::string>& lines) {
  json::array array(lines.begin(), lines.end());
  return array;
}

json::object describe(const Finding& finding) {
  json::array expected;
  json::array observed;
  json::array differs;
  for (const auto& row : finding.rows) {
    if (row.differs) differs.emplace_back(expected.size());
    expected.emplace_back(printable(row.expected));
    observed.emplace_back(printable(row.observed));
  }
  return {{"property", finding.property->name},
          {"symptom", finding.symptom()},
          {"message", printable(finding.violation.message)},
          {"steps", count_steps(finding.app)},
          {"app", array_of_lines(pseudo_code(finding.app))},
          {"expected", expected},
          {"observed", observed},
          {"differs", differs},
          {"case", finding.input},
          {"file", printable(finding.file)},
          {"replay", finding.replay}};
}

json::object describe(const RuleResult& result) {
  json::object made{{"id", result.rule->id},
                    {"profile", result.profile->name},
                    {"level", name_of(result.rule->level)},
                    {"self_reported", result.rule->self_reported},
                    {"cases", result.cases},
                    {"verdict", name_of(result.verdict)},
                    {"stale", result.stale}};
  if (!result.note.empty()) {
    made["note"] = result.note;
  }
  if (!result.findings.empty()) {
    made["counterexample"] = describe(result.findings.front());
    auto& further = made["further_counterexamples"].emplace_array();
    for (const auto& finding : std::span(result.findings).subspan(1)) further.emplace_back(describe(finding));
  }
  return made;
}

}  // namespace

std::string to_json(const Report& report) {
  json::object made{{"format", 1},
                    {"version", ELEVENTH_VERSION},
                    {"subject", report.subject},
                    {"seed", report.seed},
                    {"strict", report.strict},
                    {"seconds", report.seconds},
                    {"exit_status", report.exit_status()},
                    {"summary", report.headline()}};
  auto& rules = made["rules"].emplace_array();
  for (const auto& result : report.rules) {
    rules.emplace_back(describe(result));
  }
  auto& properties = made["properties"].emplace_array();
  for (const auto& run : report.properties) {
    properties.emplace_back(json::object{
        {"name", run.name}, {"cases", run.cases}, {"left_out", run.left_out}, {"seconds", run.seconds}});
  }
  if (report.abort) {
    json::object abort{{"reason", report.abort->reason},
                       {"stderr", array_of_lines(report.abort->last_words)}};
    if (report.abort->in_flight) {
      abort["in_flight"] = describe(*report.abort->in_flight);
    }
    made["abort"] = abort;
  }
  return to_text(made) + "\n";
}

}  // namespace eleventh::conformance
