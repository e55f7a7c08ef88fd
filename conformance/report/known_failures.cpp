#include "conformance/report/known_failures.h"

#include <fmt/format.h>

#include <boost/algorithm/string/trim.hpp>

#include "conformance/base/errors.h"
#include "conformance/base/file.h"
#include "conformance/base/text.h"
#include "conformance/profiles/catalog.h"

namespace eleventh::conformance {
namespace {

constexpr std::string_view kKnownFailuresHeading = "# eleventh known failures, format ";

}  // namespace

KnownFailures read_known_failures(const std::filesystem::path& path) {
  KnownFailures known;
  int number = 0;
  for (const auto& line : split_lines(read_file(path))) {
    const auto where = fmt::format("{}:{}", path.string(), ++number);
    if (line.starts_with(kKnownFailuresHeading) &&
        boost::trim_copy(line.substr(kKnownFailuresHeading.size())) != "1") {
      throw UsageError(where + ": this release reads format 1 only");
    }
    const auto hash = std::min(line.find('#'), line.size());
    const auto id = boost::trim_copy(line.substr(0, hash));
    if (id.empty()) {
      continue;
    }
    const auto* rule = find_rule(upper_case(id));
    if (rule == nullptr) {
      throw UsageError(
          fmt::format("{}: {} is not the id of a rule; write one id a line, and `#` before a comment", where,
                      excerpt(id)));
    }
    known[rule->id] = boost::trim_copy(line.substr(std::min(hash + 1, line.size())));
  }
  return known;
}

void write_known_failures(const std::filesystem::path& path, const Report& report, KnownFailures known) {
  for (const auto& result : report.rules) {
    if (result.finding) {
      known.try_emplace(result.rule->id, printable(result.finding->violation.message));
    } else if (result.verdict == Verdict::kPass) {
      known.erase(result.rule->id);
    }
  }
  auto text = fmt::format("{}1\n", kKnownFailuresHeading);
  for (const auto& [id, comment] : known) {
    text += comment.empty() ? fmt::format("{}\n", id) : fmt::format("{:<8} # {}\n", id, comment);
  }
  write_file(path, text);
}

}  // namespace eleventh::conformance
