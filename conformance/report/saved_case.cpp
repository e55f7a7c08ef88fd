#include "conformance/report/saved_case.h"

#include <fmt/format.h>

#include "conformance/base/errors.h"
#include "conformance/base/file.h"
#include "conformance/base/text.h"
#include "conformance/profiles/catalog.h"

namespace eleventh::conformance {

SavedCase read_case(const std::filesystem::path& path) {
  const auto text = read_file(path);
  try {
    const auto saved = parse_json(text).as_object();
    if (number_at(saved, "format") != 1) {
      throw UsageError("this release reads `format` 1 only");
    }
    const auto rule = text_at(saved, "rule");
    const auto property = text_at(saved, "property");
    SavedCase made{find_rule(upper_case(rule)), find_property(property)};
    if (made.rule == nullptr && !rule.empty()) {
      throw UsageError("this release has no `rule` " + excerpt(rule));
    }
    if (made.property == nullptr) {
      throw UsageError("this release has no `property` " + excerpt(property));
    }
    if (!saved.contains("case")) {
      throw UsageError("it has no `case`");
    }
    made.input = saved.at("case").as_object();
    return made;
  } catch (const std::exception& error) {
    const std::string_view cause = error.what();
    throw UsageError(
        fmt::format("{} is not a saved case: {}", path.string(), cause.substr(0, cause.find(" ["))));
  }
}

void write_case(const std::filesystem::path& path, std::string_view rule, const Finding& finding) {
  const json::object saved{
      {"format", 1}, {"rule", rule}, {"property", finding.property->name}, {"case", finding.input}};
  write_file(path, to_text(saved) + "\n");
}

}  // namespace eleventh::conformance
