#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "conformance/base/text.h"
#include "conformance/report/explain.h"
#include "conformance/report/report.h"
#include "support/escape.h"

namespace eleventh::conformance {
namespace {

using support::escape_markup;

std::string escape_lines(const std::vector<std::string>& lines) {
  return escape_markup(fmt::to_string(fmt::join(lines, "\n")));
}

std::string junit_element(std::string_view name, const std::string& message,
                          const std::vector<std::string>& lines = {}) {
  return fmt::format(R"(<{0} message="{1}">{2}</{0}>)", name, escape_markup(printable(message)),
                     escape_lines(lines));
}

}  // namespace

std::string to_junit(const Report& report) {
  std::string cases;
  std::map<std::string_view, int> counts;
  const auto add = [&](std::string_view group, std::string_view name, std::string_view element,
                       const std::string& body) {
    ++counts["tests"];
    ++counts[element];
    cases += fmt::format("    <testcase classname=\"{}\" name=\"{}\">{}</testcase>\n", group, name, body);
  };
  for (const auto& result : report.rules) {
    const auto verdict = result.verdict;
    const auto message =
        fmt::format("{}: {}", name_of(verdict),
                    result.findings.empty() ? result.note : result.findings.front().violation.message);
    std::vector<std::string> lines;
    for (const auto& finding : result.findings)
      std::ranges::copy(explain(finding), std::back_inserter(lines));
    if (verdict == Verdict::kWarn) {
      add(result.profile->name, result.rule->id, "",
          fmt::format("<system-out>{}\n{}</system-out>", escape_markup(printable(message)),
                      escape_lines(lines)));
      continue;
    }
    const bool unjudged = verdict == Verdict::kInconclusive && !result.excused && !report.abort;
    const std::string_view element = verdict == Verdict::kFail || result.stale ? "failure"
                                     : verdict == Verdict::kPass               ? ""
                                     : unjudged                                ? "error"
                                                                               : "skipped";
    add(result.profile->name, result.rule->id, element,
        element.empty() ? "" : junit_element(element, message, lines));
  }
  if (report.abort) {
    add("adapter", "answers", "error",
        junit_element("error", report.abort->reason, report.abort->last_words));
  }
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="eleventh-conformance" tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}">
    <properties><property name="format" value="1"/><property name="seed" value="{}"/></properties>
{}  </testsuite>
</testsuites>
)",
                     counts["tests"], counts["failure"], counts["error"], counts["skipped"], report.seconds,
                     report.seed, cases);
}

}  // namespace eleventh::conformance
