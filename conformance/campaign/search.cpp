#include "conformance/campaign/search.h"

#include <algorithm>
#include <utility>

#include "conformance/base/errors.h"
#include "conformance/engine/shrink.h"

namespace eleventh::conformance {
namespace {

// A silence that no second try repeats is put down to the machine, until it has happened this often.
constexpr int kSilencesToConvict = 3;

}  // namespace

RuleIds rules_of(const Campaign& campaign, const Property& property) {
  return campaign.replay ? RuleIds(campaign.rules.begin(), campaign.rules.end()) : property.rules;
}

void Search::run(Environment& lane, int up_to) {
  Lock lock(turns_.mutex);
  try {
    while (!has_ended_ && !is_called_off() && !may_stop()) {
      if (begun_ >= up_to) return;
      if (begun_ == 0) started_ = Clock::now();
      const int index = begun_++;
      in_flight_.insert(index);
      try_case(lane, index, lock);
      in_flight_.erase(index);
      turns_.case_ended.notify_all();
      ++progress_.cases;
      progress_.seconds = seconds_since(started_);
    }
    if (!has_ended_ && !is_called_off() && in_flight_.empty()) end(lane);
  } catch (const std::exception&) {
    if (!lock.owns_lock()) lock.lock();
    turns_.aborted = true;
    turns_.case_ended.notify_all();
    throw;
  }
}

void Search::end(Environment& lane) {
  std::ranges::stable_sort(doubtful_, {},
                           [](const Finding& each) { return each.violation.blame.candidates().size(); });
  for (auto& finding : doubtful_) settle(lane, std::move(finding));
  for (const auto rule : rules_) {
    ledger_[rule].left_out += progress_.left_out;
    --ledger_[rule].properties_left;
  }
  has_ended_ = true;
  turns_.case_ended.notify_all();
}

bool Search::is_called_off() const {
  return turns_.aborted || (campaign_.fail_fast && ledger_.has_findings());
}

bool Search::is_turn_of(int index) const {
  for (const auto* earlier = previous_; earlier != nullptr; earlier = earlier->previous_) {
    if (!earlier->has_ended_) return false;
  }
  return *in_flight_.begin() == index;
}

int Search::cases_asked_for() const {
  const auto found = campaign_.cases.find(property_.name);
  return found != campaign_.cases.end() ? found->second : 0;
}

int Search::case_count() const {
  if (campaign_.replay) {
    return property_.fast ? 200 : 3;  // Some faults depend on a race, or on what has gone before.
  }
  const int asked = cases_asked_for();
  if (asked == 0) return property_.cases;
  return property_.fast ? asked : std::min(asked, property_.cases);
}

// Time alone never ends a search: on a slow machine it takes longer.
bool Search::may_stop() {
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
    progress_.left_out = std::max(0, case_count() - begun_) + static_cast<int>(given_up_);
    return true;
  }
  // A slow subject can miss the moment that a timed case is about, so those get a few more tries.
  const bool retries = unexercised && in_flight_.empty() && !property_.fast && begun_ != cases_asked_for();
  return begun_ >= case_count() * (retries ? 4 : 1);
}

bool Search::is_news(const Finding& finding) const {
  return !ledger_.is_known(finding) &&
         std::ranges::any_of(finding.violation.blame.candidates(),
                             [&](auto rule) { return campaign_.rules.contains(rule); });
}

void Search::try_case(Environment& lane, int index, Lock& lock) {
  campaign_.on_progress(property_, progress_.cases, case_count());
  auto generated = campaign_.replay ? GeneratedCase{campaign_.replay->input}
                                    : generate_case(property_, campaign_.seed, index, case_count());
  if (property_.without != nullptr && !campaign_.replay) {
    for (const auto rule : ledger_.rules_that_hang()) generated = {property_.without(generated.input, rule)};
  }
  auto tried = attempt_in_earnest(lane, generated.input, lock);
  if (!tried.findings.empty())
    turns_.case_ended.wait(lock, [&] { return is_called_off() || is_turn_of(index); });
  if (is_called_off()) return;
  if (campaign_.replay && !tried.outcome.passed_over) {
    tried.outcome.exercised.insert(campaign_.rules.begin(), campaign_.rules.end());
  }
  if (!tried.outcome.needs.empty()) {
    for (const auto rule : rules_) ledger_[rule].needs = tried.outcome.needs;
  }
  for (auto& finding : tried.findings) {
    finding.shrinkable = generated.shrinkable;
    // One with several suspects waits: a plainer case may yet show which of them it is.
    if (finding.violation.blame.candidates().size() > 1 && !finding.timed_out && !campaign_.fail_fast) {
      put_off(std::move(finding));
    } else {
      settle(lane, std::move(finding));
    }
  }
  ledger_.count(tried.outcome);
}

Attempt Search::attempt_in_earnest(Environment& lane, const Case& input, Lock& lock) {
  const auto play = [&](Duration patience) {
    lock.unlock();
    auto played = attempt(property_, input, lane, patience);
    lock.lock();
    return played;
  };
  const auto& timing = campaign_.timing;
  const bool hasty = hasty_;
  const auto began = Clock::now();
  auto tried = play(hasty ? timing.haste() : timing.patience());
  if (!tried.outcome.timed_out) return tried;
  if (hasty) lost_to_silences_ += std::min(since(began), timing.patience());
  const auto news = [this](const Finding& finding) { return is_news(finding); };
  if (tried.outcome.passed_over || (hasty && std::ranges::any_of(tried.findings, news))) {
    tried = play(timing.patience());
    given_up_ |= tried.outcome.passed_over && tried.outcome.timed_out && !property_.may_be_impossible;
  }
  return tried;
}

// Keeps the smallest case for each way of going wrong.
void Search::put_off(Finding finding) {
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

void Search::settle(Environment& lane, Finding finding) {
  if (is_called_off()) return;
  const auto blame = finding.violation.blame;
  const bool silence = finding.timed_out;
  if (is_news(finding)) {
    if (!shrink_and_confirm(lane, finding)) return;
    ledger_.establish(std::move(finding));
    if (silence) lane.replace_subject();
  } else if (blame.candidates().size() == 1 && !silence) {
    ledger_.establish(std::move(finding));
  }
  ledger_.excuse(blame);
  if (silence) {
    hasty_ = true;
    lane.note_silence(blame.symptom);
  }
}

bool Search::shrink_and_confirm(Environment& lane, Finding& finding) {
  try {
    return investigate(finding, lane, campaign_.shrink) ||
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

}  // namespace eleventh::conformance
