#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <map>

#include "conformance/base/text.h"
#include "conformance/profiles/catalog.h"
#include "conformance/report/explain.h"
#include "conformance/report/report.h"

namespace eleventh::conformance {
namespace {

class Page {
 public:
  explicit Page(bool colour) : colour_(colour) {}

  void line(std::string_view text = {}) { text_.append(text).append("\n"); }
  void indented(const std::vector<std::string>& lines) {
    for (const auto& each : lines) {
      line(each.empty() ? each : "  " + each);
    }
  }
  std::string paint(Verdict verdict, std::string_view text) const {
    constexpr std::array kColours{32, 33, 31, 36, 2, 33};
    return colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", kColours.at(static_cast<std::size_t>(verdict)), text)
                   : std::string(text);
  }
  const std::string& text() const { return text_; }

 private:
  bool colour_;
  std::string text_;
};

void add_finding(Page& page, const RuleResult& result, const Finding& finding, Verdict verdict) {
  const auto& rule = *result.rule;
  page.line(fmt::format("{} ({}{}): {}",
                        page.paint(verdict, fmt::format("{} {}", upper_case(name_of(verdict)), rule.id)),
                        name_of(rule.level), rule.self_reported ? ", self-reported" : "", rule.text));
  page.indented(
      {fmt::format("Why it matters: {}", rule.reason),
       fmt::format("What happened ({}): {}", finding.symptom(), printable(finding.violation.message)), ""});
  page.indented(explain(finding));
  page.line();
}

void add_abort(Page& page, const Abort& abort) {
  if (abort.in_flight) {
    page.line(fmt::format("The case in flight, of the property {}:", abort.in_flight->property->name));
    page.indented(explain(*abort.in_flight));
    page.line();
  }
  if (!abort.last_words.empty()) {
    page.line("The subject's standard error:");
    page.indented(abort.last_words);
    page.line();
  }
}

void add_profile(Page& page, const Report& report, const Profile& profile, bool verbose) {
  std::map<Verdict, int> counts;
  std::vector<std::string> details;
  for (const auto& result : report.rules) {
    if (result.profile != &profile) {
      continue;
    }
    ++counts[result.verdict];
    const bool expected =
        result.verdict == Verdict::kUnsupported || (report.abort && result.findings.empty());
    if (verbose || (!result.note.empty() && !expected)) {
      details.push_back(
          fmt::format("{:<9} {} {:>6} cases{}{}", result.rule->id,
                      page.paint(result.verdict, fmt::format("{:<13}", name_of(result.verdict))),
                      result.cases, result.rule->self_reported ? ", self-reported" : "",
                      result.note.empty() ? "" : ": " + result.note));
    }
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [verdict, count] : counts) {
    parts.push_back(page.paint(verdict, fmt::format("{} {}", count, name_of(verdict))));
  }
  if (!parts.empty()) {
    page.line(fmt::format("{:<11} {}", profile.name, fmt::join(parts, ", ")));
    page.indented(details);
  }
}

}  // namespace

std::string to_terminal(const Report& report, bool colour, bool verbose) {
  Page page(colour);
  for (const auto& result : report.rules) {
    for (std::size_t nth = 0; nth < (verbose ? result.findings.size() : result.new_findings); ++nth) {
      add_finding(page, result, result.findings[nth],
                  nth < result.new_findings ? result.verdict : Verdict::kKnownFailure);
    }
  }
  if (report.abort) {
    add_abort(page, *report.abort);
  }
  if (!report.abort || !report.properties.empty()) {
    for (const auto& profile : profiles()) {
      add_profile(page, report, profile, verbose);
    }
    int cases = 0;
    for (const auto& property : report.properties) {
      cases += property.cases;
    }
    page.line(fmt::format("\n{} cases in {:.1f} s{}, seed {}", cases, report.seconds,
                          report.subject.empty() ? "" : " against " + report.subject, report.seed));
  }
  const int status = report.exit_status();
  page.line(page.paint(status == 0   ? Verdict::kPass
                       : status == 1 ? Verdict::kFail
                                     : Verdict::kInconclusive,
                       report.headline()));
  return page.text();
}

}  // namespace eleventh::conformance
