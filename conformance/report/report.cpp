#include "conformance/report/report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "conformance/profiles/catalog.h"

namespace eleventh::conformance {
namespace {

// A broken rule that keeps this one from being judged, if there is one.
std::string_view obstacle(const Profile& profile, const Evidence& evidence, Ledger& ledger) {
  if (!evidence.hidden_by.empty() || evidence.cases > 0) {
    return evidence.hidden_by;
  }
  const auto broken = std::ranges::find_if(
      profile.rules, [&](const Rule& rule) { return !ledger[rule.id].findings.empty(); });
  return broken != profile.rules.end() ? broken->id : "";
}

bool is_listed(const Campaign& campaign, const Finding& finding) {
  const auto [first, last] = campaign.expected.equal_range(finding.rule());
  return std::any_of(first, last, [&](const auto& entry) {
    return entry.second.empty() || entry.second == finding.symptom();
  });
}

void decide(RuleResult& result, const Campaign& campaign, Results& results, bool strict) {
  const bool known = campaign.expected.contains(result.rule->id);
  const auto& evidence = results.ledger[result.rule->id];
  result.cases = evidence.cases;
  result.findings = evidence.findings;
  const auto listed = std::ranges::stable_partition(
      result.findings, [&](const Finding& finding) { return !is_listed(campaign, finding); });
  result.new_findings = result.findings.size() - listed.size();
  if (!result.findings.empty()) {
    const bool fails = result.rule->level == Level::kMust || strict;
    result.verdict = result.new_findings == 0 ? Verdict::kKnownFailure
                     : fails                  ? Verdict::kFail
                                              : Verdict::kWarn;
  } else if (evidence.cases == 0 && !evidence.needs.empty()) {
    result.verdict = Verdict::kUnsupported;
    result.note = fmt::format("the subject has no `{}`", evidence.needs);
  } else if (!evidence.unsupported.empty()) {
    result.verdict = Verdict::kUnsupported;
    result.note = evidence.unsupported;
  } else if (evidence.properties_left > 0 || (results.abort && evidence.cases == 0)) {
    result.note = "the run ended early";
  } else if (const auto other = obstacle(*result.profile, evidence, results.ledger); !other.empty()) {
    result.note =
        fmt::format("{} while {} is broken",
                    evidence.hidden_by.empty() ? "no case exercised it" : "cannot be judged", other);
    result.excused = campaign.rules.contains(other);
  } else if (evidence.cases == 0) {
    result.note = "no case exercised it";
  } else if (evidence.left_out > 0) {
    result.note =
        fmt::format("{} cases were given up, as the subject kept falling silent", evidence.left_out);
  } else {
    result.verdict = Verdict::kPass;
    result.stale = known;
    if (known) {
      result.note = "listed as a known failure, but it holds: remove the entry";
    } else if (evidence.unconfirmed > 0) {
      result.note = "a case timed out, but not when it was tried again";
    }
  }
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::array kNames{"pass", "warn", "fail", "known_failure", "unsupported", "inconclusive"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

Report make_report(const Campaign& campaign, Results results, bool strict) {
  Report report{results.subject,    campaign.seed, strict, results.seconds, {},
                results.properties, results.abort};
  for (const auto& profile : profiles()) {
    for (const auto& rule : profile.rules) {
      if (campaign.rules.contains(rule.id)) {
        report.rules.push_back({&rule, &profile});
        decide(report.rules.back(), campaign, results, strict);
      }
    }
  }
  return report;
}

int Report::exit_status() const {
  const auto any = [&](auto holds) { return std::ranges::any_of(rules, holds); };
  if (abort) {
    return 3;
  }
  if (any([](const RuleResult& each) { return each.verdict == Verdict::kFail || each.stale; })) {
    return 1;
  }
  const bool open =
      any([](const RuleResult& each) { return each.verdict == Verdict::kInconclusive && !each.excused; });
  return open || !any([](const RuleResult& each) { return each.verdict != Verdict::kUnsupported; }) ? 3 : 0;
}

std::string Report::headline() const {
  if (abort) {
    return "No judgement: " + abort->reason;
  }
  const auto list = [&](std::string_view label, auto holds) {
    RuleIds ids;
    for (const auto& result : rules) {
      if (holds(result)) {
        ids.push_back(result.rule->id);
      }
    }
    return ids.empty() ? "" : fmt::format(" {}: {}.", label, fmt::join(ids, ", "));
  };
  const auto with = [](Verdict verdict) {
    return [=](const RuleResult& each) { return each.verdict == verdict; };
  };
  const auto broken = list("Broken", with(Verdict::kFail));
  const auto known = list("Known failures", with(Verdict::kKnownFailure));
  const auto details = broken + list("Stale known failures", std::mem_fn(&RuleResult::stale)) +
                       list("Warnings", with(Verdict::kWarn)) + known;
  switch (exit_status()) {
    case 0:
      return (known.empty() ? "Conforms." : "No new failure.") + details;
    case 1:
      return (broken.empty() ? "The known failures are out of date." : "Does not conform.") + details;
    default:
      return std::ranges::all_of(rules, with(Verdict::kUnsupported))
                 ? "No judgement: the subject supports none of the selected rules."
                 : "No judgement." + list("Inconclusive", with(Verdict::kInconclusive)) + details;
  }
}

}  // namespace eleventh::conformance
