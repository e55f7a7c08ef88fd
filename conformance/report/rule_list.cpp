#include "conformance/report/rule_list.h"

#include <fmt/format.h>

#include "conformance/profiles/catalog.h"

namespace eleventh::conformance {

std::string rule_list() {
  std::string list;
  for (const auto& profile : profiles()) {
    for (const auto& rule : profile.rules) {
      list += fmt::format("{:<9} {:<10} {:<7} {}\n", rule.id, profile.name, name_of(rule.level), rule.text);
    }
  }
  return list;
}

std::string rules_page() {
  std::string page = R"(# The rules

<!-- Written by `eleventh-conformance --list-markdown > docs/rules.md`. Edit conformance/profiles/ instead. -->

The execution model: each request runs from start to finish, in blocking style, on a virtual thread of its own.

- A **must** is the model itself. Breaking one fails conformance.
- A **should** is what real outages teach. Breaking one is a warning, and a failure under `--strict`.
- On an **open** point several outcomes are legal, and the suite accepts each.
- A rule marked † is **self-reported**: it rests on something that only the adapter can see, such as which thread
  ran a step.

An implementation declares which profiles it has. Ids are permanent. No rule depends on
the wording of an error. Where a must and a should overlap, a subject that breaks only the should fails only it.
)";
  for (const auto& profile : profiles()) {
    page += fmt::format("\n## `{}`\n\n{}\n\n| Id | Level | Rule | Why |\n|---|---|---|---|\n", profile.name,
                        profile.summary);
    for (const auto& rule : profile.rules) {
      page += fmt::format("| {}{} | {} | {} | {} |\n", rule.id, rule.self_reported ? " †" : "",
                          name_of(rule.level), rule.text, rule.reason);
    }
    page += profile.open.empty() ? "" : "\nOpen:\n\n";
    for (const auto point : profile.open) {
      page += fmt::format("- {}\n", point);
    }
  }
  return page;
}

}  // namespace eleventh::conformance
