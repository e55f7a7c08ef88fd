#pragma once

#include <condition_variable>
#include <mutex>

#include "conformance/campaign/lanes.h"
#include "conformance/campaign/runner.h"

namespace eleventh::conformance {

// A saved case may show a rule broken that its property does not set out to exercise.
RuleIds rules_of(const Campaign& campaign, const Property& property);

// Runs the cases of one property, and turns their violations into findings. Lanes play cases at the same time.
// All else happens under one lock, as RapidCheck is not thread-safe, and findings are taken in the order of their
// cases.
class Search {
 public:
  Search(const Campaign& campaign, const Property& property, Ledger& ledger, PropertyRun& progress)
      : campaign_(campaign), property_(property), ledger_(ledger), progress_(progress) {}

  void run(Lanes& lanes);

 private:
  using Lock = std::unique_lock<std::mutex>;

  int case_count() const;
  bool may_stop();
  bool is_news(const Finding& finding) const;
  void try_cases(Environment& lane, int up_to);
  void try_case(Environment& lane, int index, Lock& lock);
  Attempt attempt_in_earnest(Environment& lane, const Case& input, Lock& lock);
  void put_off(Finding finding);
  void settle(Environment& lane, Finding finding);
  bool shrink_and_confirm(Environment& lane, Finding& finding);

  const Campaign& campaign_;
  const Property& property_;
  const RuleIds rules_ = rules_of(campaign_, property_);
  Ledger& ledger_;
  PropertyRun& progress_;
  const Clock::time_point started_ = Clock::now();

  std::mutex mutex_;
  std::condition_variable case_ended_;
  int begun_ = 0;
  std::set<int> in_flight_;
  // A lane has lost its subject.
  bool aborted_ = false;
  // The subject is known to fall silent, so the suite no longer waits each silence out.
  bool hasty_ = false;
  Duration lost_to_silences_{};
  // Twice over, a case could not be played out.
  bool given_up_ = false;
  std::vector<Finding> doubtful_;
};

}  // namespace eleventh::conformance
