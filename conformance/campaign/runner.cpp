#include "conformance/campaign/runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "conformance/base/errors.h"
#include "conformance/base/text.h"
#include "conformance/campaign/lanes.h"
#include "conformance/campaign/search.h"
#include "conformance/engine/features.h"
#include "conformance/profiles/catalog.h"
#include "conformance/profiles/shared/cluster.h"

namespace eleventh::conformance {
namespace {

bool judges_a_selected_rule(const Campaign& campaign, const Property& property) {
  return campaign.replay
             ? &property == campaign.replay->property
             : std::ranges::any_of(property.rules, [&](auto rule) { return campaign.rules.contains(rule); });
}

// The properties to run. Notes which rules they will judge, and which none can.
std::vector<const Property*> plan_properties(const Campaign& campaign, Environment& environment,
                                             Ledger& ledger) {
  const auto& hello = environment.hello();
  std::vector<const Property*> chosen;
  for (const auto& profile : profiles()) {
    for (const auto& property : profile.properties) {
      const bool possible = hello.declares(profile.name) && (environment.can_launch() || !property.launches);
      if (!possible || !judges_a_selected_rule(campaign, property)) {
        continue;
      }
      chosen.push_back(&property);
      for (const auto rule : rules_of(campaign, property)) {
        ++ledger[rule].properties_left;
      }
    }
  }
  for (const auto rule : campaign.rules) {
    const auto absent =
        std::ranges::find_if(hello.absent, [&](const auto& feature) { return rule_needs(rule, feature); });
    if (!hello.declares(profile_of(rule).name)) {
      ledger[rule].unsupported = "the subject does not declare the profile";
    } else if (absent != hello.absent.end()) {
      ledger[rule].unsupported = fmt::format("the subject has no `{}`", *absent);
    } else if (ledger[rule].properties_left == 0) {
      ledger[rule].unsupported = environment.can_launch()
                                     ? "the case needs a profile that the subject does not declare"
                                     : "needs a command to start, not --attach";
    }
  }
  return chosen;
}

// Few cases do not pay for starting more processes, and a user's database may have no room for many clusters.
int lanes_for(const Campaign& campaign, const std::deque<Search>& searches, Environment& environment) {
  constexpr int kCasesForEachLane = 2;
  int cases = 0;
  for (const auto& search : searches) cases += search.cases_left();
  const bool has_clusters = std::ranges::any_of(campaign.rules, [&](auto rule) {
    const auto profile = profile_of(rule).name;
    return (profile == "queue" || profile == "scheduler") && environment.hello().declares(profile);
  });
  if (!has_clusters || campaign.target.database.empty()) return cases / kCasesForEachLane;
  const int connections = std::stoi(environment.database().query("SHOW max_connections").at(0));
  return std::min(cases / kCasesForEachLane, connections / Cluster::kMostConnections);
}

}  // namespace

Results run_campaign(const Campaign& campaign) {
  const auto started = Clock::now();
  Results results;
  Lanes lanes(campaign.target, campaign.timing, campaign.rules, campaign.replay ? 1 : campaign.jobs);
  Turns turns;
  std::deque<Search> searches;
  try {
    results.subject = lanes.first().hello().name;
    const auto properties = plan_properties(campaign, lanes.first(), results.ledger);
    for (const auto* property : properties)
      searches.emplace_back(campaign, *property, results.ledger, turns,
                            searches.empty() ? nullptr : &searches.back());
    // An adapter that is new mostly fails at once, and one process makes that easier to read.
    constexpr int kFastCasesAlone = 100;
    if (!properties.empty() && properties.front()->fast) searches.front().run(lanes.first(), kFastCasesAlone);
    lanes.side_by_side(lanes_for(campaign, searches, lanes.first()), [&](Environment& lane) {
      for (auto& search : searches) search.run(lane);
    });
  } catch (const UsageError&) {
    throw;
  } catch (const std::exception& error) {
    if (campaign.replay && dynamic_cast<const NoJudgement*>(&error) == nullptr) {
      throw UsageError(fmt::format("the saved case is not valid: {}", error.what()));
    }
    auto& environment = lanes.at_fault();
    results.abort = Abort{printable(error.what()), environment.last_words()};
    if (const auto* property = environment.in_flight().property) {
      results.abort->in_flight = Finding{property, environment.in_flight().input, environment.last_app()};
    }
  }
  for (const auto& search : searches) {
    if (search.has_begun()) results.properties.push_back(search.progress());
  }
  results.seconds = seconds_since(started);
  return results;
}

}  // namespace eleventh::conformance
