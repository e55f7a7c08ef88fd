#include "conformance/report/known_failures.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "conformance/base/errors.h"
#include "conformance/base/file.h"
#include "conformance/base/text.h"
#include "conformance/profiles/catalog.h"

namespace eleventh::conformance {
namespace {

constexpr std::string_view kHeading = "# eleventh known failures, format ";

}  // namespace

KnownFailures::KnownFailures(const std::filesystem::path& path) {
  int number = 0;
  for (const auto& line : split_lines(read_file(path))) {
    const auto where = fmt::format("{}:{}", path.string(), ++number);
    if (line.starts_with(kHeading)) {
      const auto rest = line.substr(kHeading.size());
      if (rest.substr(0, rest.find_first_not_of("0123456789.")) != "1") {
        throw UsageError(where + ": this release reads format 1 only");
      }
      has_heading_ = true;
    }
    const auto entry = boost::trim_copy(line.substr(0, line.find('#')));
    const auto id = entry.substr(0, entry.find(':'));
    const auto symptom =
        boost::to_lower_copy(boost::trim_copy(entry.substr(std::min(entry.size(), id.size() + 1))));
    const auto* rule = find_rule(upper_case(boost::trim_copy(id)));
    if (rule == nullptr && !entry.empty()) {
      throw UsageError(fmt::format(
          "{}: {} is not the id of a rule; write one ID or ID:SYMPTOM a line, and `#` before a comment",
          where, excerpt(id)));
    }
    lines_.push_back({rule, symptom, line});
  }
}

std::multimap<std::string_view, std::string> KnownFailures::entries() const {
  std::multimap<std::string_view, std::string> found;
  for (const auto& line : lines_) {
    if (line.rule != nullptr) found.emplace(line.rule->id, line.symptom);
  }
  return found;
}

void KnownFailures::update(const Report& report) {
  for (const auto& result : report.rules) {
    if (result.verdict == Verdict::kPass) {
      std::erase_if(lines_, [&](const Line& line) { return line.rule == result.rule; });
    }
    for (const auto& finding : result.findings) {
      const auto symptom = finding.symptom();
      const auto lists_it = [&](const Line& line) {
        return line.rule == result.rule && (line.symptom.empty() || line.symptom == symptom);
      };
      if (std::ranges::any_of(lines_, lists_it)) continue;
      lines_.push_back({result.rule, symptom,
                        fmt::format("{:<18} # {}", fmt::format("{}:{}", result.rule->id, symptom),
                                    printable(finding.violation.message))});
    }
  }
}

void KnownFailures::write(const std::filesystem::path& path) const {
  auto text = has_heading_ ? "" : fmt::format("{}1\n", kHeading);
  for (const auto& line : lines_) {
    text += line.text + "\n";
  }
  write_file(path, text);
}

}  // namespace eleventh::conformance
