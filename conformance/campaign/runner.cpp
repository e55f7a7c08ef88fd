#include "conformance/campaign/runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "conformance/base/errors.h"
#include "conformance/base/text.h"
#include "conformance/engine/features.h"
#include "conformance/engine/shrink.h"
#include "conformance/profiles/catalog.h"

namespace eleventh::conformance {
namespace {

// A silence that no second try repeats is put down to the machine, until it has happened this often.
constexpr int kSilencesToConvict = 3;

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
  Search(const Campaign& campaign, const Property& property, Environment& environment, Ledger& ledger)
      : campaign_(campaign), property_(property), environment_(environment), ledger_(ledger) {}

  void run(PropertyRun& progress) {
    for (; !may_stop(progress); ++progress.cases) {
      campaign_.on_progress(property_, progress.cases, case_count());
      try_case(campaign_.replay ? GeneratedCase{campaign_.replay->input}
                                : generate_case(property_, campaign_.seed, progress.cases, case_count()));
      progress.seconds = seconds_since(started_);
    }
    for (const auto rule : rules_) ledger_[rule].left_out += progress.left_out;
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

  // Time alone never ends a search: on a slow machine it takes longer.
  bool may_stop(PropertyRun& progress) const {
    const int done = progress.cases;
    bool undecided = false;
    bool unexercised = false;
    for (const auto rule : rules_) {
      const auto& evidence = ledger_[rule];
      if (!campaign_.rules.contains(rule) || !evidence.unsupported.empty()) continue;
      const bool broken = !evidence.findings.empty();
      undecided = undecided || !broken || campaign_.every_symptom || (property_.fast && !hasty_);
      unexercised = unexercised || (!broken && (evidence.cases == 0 || campaign_.expected.contains(rule)));
    }
    if (!undecided) return true;
    if (given_up_ || lost_to_silences_ > campaign_.timing.silences()) {
      progress.left_out = std::max(0, case_count() - done) + static_cast<int>(given_up_);
      return true;
    }
    // A slow subject can miss the moment that a timed case is about, so those get a few more tries.
    const bool retries = unexercised && !property_.fast && done != campaign_.cases;
    return done >= case_count() * (retries ? 4 : 1);
  }

  bool is_news(const Finding& finding) const {
    return !ledger_.is_known(finding) &&
           std::ranges::any_of(finding.violation.blame.candidates(),
                               [&](auto rule) { return campaign_.rules.contains(rule); });
  }

  Attempt attempt_in_earnest(const Case& input) {
    const auto& timing = campaign_.timing;
    const auto began = Clock::now();
    auto tried = attempt(property_, input, environment_, hasty_ ? timing.haste() : timing.patience());
    if (!tried.outcome.timed_out) return tried;
    if (hasty_) lost_to_silences_ += since(began);
    const auto news = [this](const Finding& finding) { return is_news(finding); };
    if (tried.outcome.passed_over || (hasty_ && std::ranges::any_of(tried.findings, news))) {
      tried = attempt(property_, input, environment_, timing.patience());
      given_up_ = tried.outcome.passed_over && tried.outcome.timed_out && !property_.may_be_impossible;
    }
    return tried;
  }

  void try_case(const GeneratedCase& generated) {
    auto tried = attempt_in_earnest(generated.input);
    if (campaign_.replay && !tried.outcome.passed_over) {
      tried.outcome.exercised.insert(campaign_.rules.begin(), campaign_.rules.end());
    }
    if (!tried.outcome.needs.empty()) {
      for (const auto rule : rules_) ledger_[rule].needs = tried.outcome.needs;
    }
    for (auto& finding : tried.findings) {
      finding.shrinkable = generated.shrinkable;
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
      return other.symptom() == finding.symptom() && other.violation.blame.candidates() == blame.candidates();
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
      if (!shrink_and_confirm(finding)) {
        return;
      }
      ledger_.establish(std::move(finding));
      if (silence) environment_.replace_subject();
    } else if (blame.candidates().size() == 1 && !silence) {
      ledger_.establish(std::move(finding));
    }
    ledger_.excuse(blame);
    if (silence) {
      hasty_ = true;
      environment_.note_silence(blame.symptom);
    }
  }

  bool shrink_and_confirm(Finding& finding) {
    try {
      return investigate(finding, environment_) ||
             ++ledger_[finding.rule()].unconfirmed >= kSilencesToConvict;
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
  Environment& environment_;
  Ledger& ledger_;
  const Clock::time_point started_ = Clock::now();
  // The subject is known to fall silent, so the suite no longer waits each silence out.
  bool hasty_ = false;
  Duration lost_to_silences_{};
  // Twice over, a case could not be played out.
  bool given_up_ = false;
  std::vector<Finding> doubtful_;
};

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

}  // namespace

Results run_campaign(const Campaign& campaign) {
  const auto started = Clock::now();
  Results results;
  Environment environment(campaign.target, campaign.timing, campaign.rules);
  try {
    results.subject = environment.hello().name;
    for (const auto* property : plan_properties(campaign, environment, results.ledger)) {
      results.properties.push_back({property->name});
      Search(campaign, *property, environment, results.ledger).run(results.properties.back());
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
    results.abort = Abort{printable(error.what()), environment.last_words()};
    if (const auto* property = environment.in_flight().property) {
      results.abort->in_flight = Finding{property, environment.in_flight().input, environment.last_app()};
    }
  }
  results.seconds = seconds_since(started);
  return results;
}

}  // namespace eleventh::conformance
