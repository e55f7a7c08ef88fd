#include <fmt/format.h>
#include <fmt/ranges.h>

#include "conformance/base/text.h"
#include "conformance/report/explain.h"
#include "conformance/report/report.h"
#include "support/escape.h"

namespace eleventh::conformance {
namespace {

using support::escape_markup;

constexpr std::string_view kStyle = R"(
body { font: 15px/1.5 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem; color: #1f2328 }
h1 { font-size: 1.4rem } h2 { font-size: 1.1rem; margin-top: 2rem } small, .unsupported { color: #656d76 }
pre { background: #f6f8fa; padding: 1rem; overflow-x: auto } mark { background: #ffd7d5 }
table { border-collapse: collapse; width: 100% } th { text-align: left }
td, th { border-top: 1px solid #d0d7de; padding: .3rem .6rem; vertical-align: top }
td:first-child { white-space: nowrap } a { color: inherit }
.pass { color: #1a7f37 } .fail { color: #cf222e; font-weight: 600 }
.warn, .inconclusive, .known_failure { color: #9a6700 }
)";

std::string html_case(const Finding& finding) {
  std::string html = "<pre>";
  for (const auto& line : explain(finding)) {
    html += line.starts_with('!') ? "<mark>" + escape_markup(line) + "</mark>\n" : escape_markup(line) + "\n";
  }
  return html + "</pre>\n";
}

std::string html_row(const RuleResult& result) {
  const auto& rule = *result.rule;
  const auto id =
      !result.findings.empty() ? fmt::format(R"(<a href="#{0}">{0}</a>)", rule.id) : std::string(rule.id);
  return fmt::format(R"(<tr><td>{0}<td>{1}<td>{2}<td class="{3}">{3}<td>{4}<td>{5} <small>{6}{7}</small>)"
                     "\n",
                     id, result.profile->name, name_of(rule.level), name_of(result.verdict), result.cases,
                     escape_markup(rule.text), rule.self_reported ? "(self-reported) " : "",
                     escape_markup(result.note));
}

}  // namespace

std::string to_html(const Report& report) {
  auto html = fmt::format(R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Conformance of {0}</title><style>{1}</style>
<h1>{2}</h1>
<p>{0}, judged by eleventh-conformance {3} in {4:.1f} s with seed {5}{6}.
)",
                          escape_markup(report.subject.empty() ? "the subject" : report.subject), kStyle,
                          escape_markup(report.headline()), ELEVENTH_VERSION, report.seconds, report.seed,
                          report.strict ? ", strictly" : "");
  if (report.abort) {
    html += "<h2>The subject's standard error</h2><pre>" +
            escape_markup(fmt::to_string(fmt::join(report.abort->last_words, "\n"))) + "</pre>\n";
    html +=
        report.abort->in_flight ? "<h2>The case in flight</h2>" + html_case(*report.abort->in_flight) : "";
  }
  for (const auto& result : report.rules) {
    if (!result.findings.empty()) {
      html += fmt::format(R"(<h2 id="{0}"><span class="{1}">{1}</span> {0}</h2><p>{2} <small>{3}</small>)",
                          result.rule->id, name_of(result.verdict), escape_markup(result.rule->text),
                          escape_markup(result.rule->reason));
    }
    for (const auto& finding : result.findings) {
      html += fmt::format("<p><b>{}</b>: {}{}", finding.symptom(),
                          escape_markup(printable(finding.violation.message)), html_case(finding));
    }
  }
  html += "<h2>Rules</h2><table><tr><th>Id<th>Profile<th>Level<th>Verdict<th>Cases<th>Rule\n";
  for (const auto& result : report.rules) {
    html += html_row(result);
  }
  return html + "</table></html>\n";
}

}  // namespace eleventh::conformance
