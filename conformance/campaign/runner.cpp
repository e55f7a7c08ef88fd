#include "conformance/campaign/runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <utility>

#include "conformance/base/errors.h"
#include "conformance/base/text.h"
#include "conformance/engine/shrink.h"
#include "conformance/profiles/catalog.h"

namespace eleventh::conformance {
namespace {

// A silence that no second try repeats is put down to the machine, until it has happened this often.
constexpr int kSilencesToConvict = 3;
constexpr int kBatch = 100;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// A saved case may show a rule broken that its property does not set out to exercise.
RuleIds rules_of(const Campaign& campaign, const Property& property) {
  return campaign.replay ? RuleIds(campaign.rules.begin(), campaign.rules.end()) : property.rules;
}

// Runs the cases of one property, and turns their violations into findings.
class Search {
 public:
  Search(const Campaign& campaign, const Property& property, Lab& lab, Ledger& ledger)
      : campaign_(campaign), property_(property), lab_(lab), ledger_(ledger) {}

  void run(PropertyRun& progress) {
    // Cases are generated a batch ahead, while this thread waits for the subject.
    auto batch = generate_from(0);
    while (!may_stop(progress)) {
      auto next = std::async(std::launch::async, &Search::generate_from, this, progress.cases + kBatch);
      for (auto input = batch.begin(); input != batch.end() && !may_stop(progress);
           ++input, ++progress.cases) {
        try_case(*input);
        progress.seconds = seconds_since(started_);
      }
      batch = next.get();
    }
    std::ranges::stable_sort(doubtful_, {},
                             [](const Finding& each) { return each.violation.blame.candidates().size(); });
    for (auto& finding : doubtful_) {
      settle(std::move(finding));
    }
  }

 private:
  int case_count() const {
    if (campaign_.replay) {
      return property_.fast ? 200 : 3;  // Some faults depend on a race, or on what has gone before.
    }
    if (campaign_.cases == 0) {
      return property_.cases;
    }
    return property_.fast ? campaign_.cases : std::min(campaign_.cases, property_.cases);
  }

  std::vector<Case> generate_from(int first) const {
    std::vector<Case> batch;
    for (int index = first; index < first + kBatch; ++index) {
      batch.push_back(campaign_.replay ? campaign_.replay->input
                                       : generate_case(property_, campaign_.seed, index, case_count()));
    }
    return batch;
  }

  bool may_stop(PropertyRun& progress) const {
    const int done = progress.cases;
    bool undecided = false;
    bool unexercised = false;
    for (const auto rule : rules_) {
      const auto& evidence = ledger_[rule];
      if (!campaign_.rules.contains(rule) || evidence.finding || !evidence.unsupported.empty()) continue;
      undecided = true;
      unexercised = unexercised || evidence.cases == 0 || campaign_.expected.contains(rule);
    }
    // A slow subject can miss the moment that a timed case is about, so those get a few more tries.
    const bool retries = unexercised && !property_.fast && done != campaign_.cases;
    if (!undecided || done >= case_count() * (retries ? 4 : 1)) return true;
    const bool count_is_binding = campaign_.cases != 0 && property_.fast && !hasty_;
    const int budgets = unexercised ? 4 : property_.fast && !hasty_ ? 2 : 1;
    if (count_is_binding || since(started_) <= campaign_.timing.property() * budgets) return false;
    progress.left_out = std::max(0, case_count() - done);
    return true;
  }

  bool is_news(const Finding& finding) const {
    const auto& blame = finding.violation.blame;
    return ledger_.explanation(blame).empty() &&
           std::ranges::any_of(blame.candidates(), [&](auto rule) { return campaign_.rules.contains(rule); });
  }

  void try_case(const Case& input) {
    const auto& timing = campaign_.timing;
    auto tried = attempt(property_, input, lab_, hasty_ ? timing.haste() : timing.patience());
    const auto news = [this](const Finding& finding) { return is_news(finding); };
    if (hasty_ && tried.outcome.timed_out && std::ranges::any_of(tried.findings, news)) {
      tried = attempt(property_, input, lab_, timing.patience());
    }
    if (campaign_.replay && !tried.outcome.passed_over) {
      tried.outcome.exercised.insert(campaign_.rules.begin(), campaign_.rules.end());
    }
    for (auto& finding : tried.findings) {
      // One with several suspects waits: a plainer case may yet show which of them it is.
      if (finding.violation.blame.candidates().size() > 1 && !finding.timed_out) {
        put_off(std::move(finding));
      } else {
        settle(std::move(finding));
      }
    }
    ledger_.count(tried.outcome);
  }

  // Keeps the smallest case for each way of going wrong.
  void put_off(Finding finding) {
    const auto& blame = finding.violation.blame;
    const auto same = std::ranges::find_if(doubtful_, [&](const Finding& other) {
      return other.violation.blame.symptom == blame.symptom &&
             other.violation.blame.candidates() == blame.candidates();
    });
    if (same == doubtful_.end()) {
      doubtful_.push_back(std::move(finding));
    } else if (to_text(finding.input).size() < to_text(same->input).size()) {
      *same = std::move(finding);
    }
  }

  void settle(Finding finding) {
    const auto blame = finding.violation.blame;
    const bool silence = finding.timed_out;
    if (is_news(finding)) {
      const auto paused = Clock::now();
      const bool confirmed = shrink_and_confirm(finding);
      started_ += Clock::now() - paused;  // Shrinking has a budget of its own.
      if (!confirmed) {
        return;
      }
      ledger_.establish(std::move(finding));
      if (silence) lab_.replace_subject();
    } else if (blame.candidates().size() == 1 && !silence) {
      ledger_.establish(std::move(finding));
    }
    ledger_.excuse(blame);
    if (silence) {
      hasty_ = true;
      lab_.note_silence(blame.symptom);
    }
  }

  bool shrink_and_confirm(Finding& finding) {
    try {
      return investigate(finding, lab_) || ++ledger_[finding.rule()].unconfirmed >= kSilencesToConvict;
    } catch (const NoJudgement&) {
      // What the trace has shown stays true if the subject is lost now. What the wire lacks may not.
      const auto& blame = finding.violation.blame;
      if (!finding.timed_out && blame.candidates().size() == 1 && blame.symptom != "response") {
        ledger_.establish(std::move(finding));
      }
      throw;
    }
  }

  const Campaign& campaign_;
  const Property& property_;
  RuleIds rules_ = rules_of(campaign_, property_);
  Lab& lab_;
  Ledger& ledger_;
  Clock::time_point started_ = Clock::now();
  // The subject is known to fall silent, so the suite no longer waits each silence out.
  bool hasty_ = false;
  std::vector<Finding> doubtful_;
};

bool judges_a_selected_rule(const Campaign& campaign, const Property& property) {
  return campaign.replay
             ? &property == campaign.replay->property
             : std::ranges::any_of(property.rules, [&](auto rule) { return campaign.rules.contains(rule); });
}

// The properties to run. Notes which rules they will judge, and which none can.
std::vector<const Property*> plan_properties(const Campaign& campaign, Lab& lab, Ledger& ledger) {
  const auto& hello = lab.hello();
  std::vector<const Property*> chosen;
  for (const auto& profile : profiles()) {
    for (const auto& property : profile.properties) {
      const bool possible = hello.declares(profile.name) && (lab.can_launch() || !property.launches);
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
    if (!hello.declares(profile_of(rule).name)) {
      ledger[rule].unsupported = "the subject does not declare the profile";
    } else if (ledger[rule].properties_left == 0) {
      ledger[rule].unsupported = lab.can_launch()
                                     ? "the case needs a profile that the subject does not declare"
                                     : "needs a command to start, not --attach";
    }
  }
  return chosen;
}

}  // namespace

Results run_campaign(const Campaign& campaign) {
  const auto started = Clock::now();
  Results results;
  Lab lab(campaign.target, campaign.timing, campaign.rules);
  try {
    results.subject = lab.hello().name;
    for (const auto* property : plan_properties(campaign, lab, results.ledger)) {
      campaign.on_property(*property);
      results.properties.push_back({property->name});
      Search(campaign, *property, lab, results.ledger).run(results.properties.back());
      for (const auto rule : rules_of(campaign, *property)) {
        --results.ledger[rule].properties_left;
      }
    }
  } catch (const UsageError&) {
    throw;
  } catch (const std::exception& error) {
    if (campaign.replay && dynamic_cast<const NoJudgement*>(&error) == nullptr) {
      throw UsageError(fmt::format("the saved case is not valid: {}", error.what()));
    }
    results.abort = Abort{printable(error.what()), lab.last_words()};
    if (const auto* property = lab.in_flight().property) {
      results.abort->in_flight = Finding{property, lab.in_flight().input, lab.last_app()};
    }
  }
  results.seconds = seconds_since(started);
  return results;
}

}  // namespace eleventh::conformance
