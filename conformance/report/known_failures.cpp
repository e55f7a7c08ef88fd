#include "conformance/report/known_failures.h"

#include <fmt/format.h>

#include <algorithm>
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
    const auto id = boost::trim_copy(line.substr(0, line.find('#')));
    const auto* rule = find_rule(upper_case(id));
    if (rule == nullptr && !id.empty()) {
      throw UsageError(
          fmt::format("{}: {} is not the id of a rule; write one id a line, and `#` before a comment", where,
                      excerpt(id)));
    }
    lines_.push_back({rule, line});
  }
}

std::set<std::string_view> KnownFailures::rules() const {
  std::set<std::string_view> ids;
  for (const auto& line : lines_) {
    if (line.rule != nullptr) ids.insert(line.rule->id);
  }
  return ids;
}

void KnownFailures::update(const Report& report) {
  for (const auto& result : report.rules) {
    const auto lists_it = [&](const Line& line) { return line.rule == result.rule; };
    if (result.verdict == Verdict::kPass) {
      std::erase_if(lines_, lists_it);
    } else if (result.finding && std::ranges::none_of(lines_, lists_it)) {
      lines_.push_back({result.rule, fmt::format("{:<8} # {}", result.rule->id,
                                                 printable(result.finding->violation.message))});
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
