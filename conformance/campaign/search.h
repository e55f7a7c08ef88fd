#pragma once

#include <condition_variable>
#include <limits>
#include <mutex>

#include "conformance/campaign/runner.h"

namespace eleventh::conformance {

// A saved case may show a rule broken that its property does not set out to exercise.
RuleIds rules_of(const Campaign& campaign, const Property& property);

// What the searches of one run share. Lanes play cases at the same time, and all else happens under this
// lock, as RapidCheck is not thread-safe.
struct Turns {
  std::mutex mutex;
  std::condition_variable case_ended;
  // A lane has lost its subject.
  bool aborted = false;
};

// Runs the cases of one property, and turns their violations into findings. A lane with nothing left to do
// here goes on to the next property, but findings are taken in the order of their properties and cases.
class Search {
 public:
  Search(const Campaign& campaign, const Property& property, Ledger& ledger, Turns& turns,
         const Search* previous)
      : campaign_(campaign), property_(property), ledger_(ledger), turns_(turns), previous_(previous) {}

  // Tries cases in `lane` until none is left to begin, or `up_to` have begun. Any number of lanes may call
  // it.
  void run(Environment& lane, int up_to = std::numeric_limits<int>::max());

  int cases_left() const { return has_ended_ ? 0 : case_count() - begun_; }
  bool has_begun() const { return begun_ > 0 || has_ended_; }
  const PropertyRun& progress() const { return progress_; }

 private:
  using Lock = std::unique_lock<std::mutex>;

  // Zero if the user named no number.
  int cases_asked_for() const;
  int case_count() const;
  bool is_called_off() const;
  bool may_stop();
  bool is_turn_of(int index) const;
  void end(Environment& lane);
  bool is_news(const Finding& finding) const;
  void try_case(Environment& lane, int index, Lock& lock);
  Attempt attempt_in_earnest(Environment& lane, const Case& input, Lock& lock);
  void put_off(Finding finding);
  void settle(Environment& lane, Finding finding);
  bool shrink_and_confirm(Environment& lane, Finding& finding);

  const Campaign& campaign_;
  const Property& property_;
  const RuleIds rules_ = rules_of(campaign_, property_);
  Ledger& ledger_;
  Turns& turns_;
  const Search* previous_;

  PropertyRun progress_{property_.name};
  Clock::time_point started_;
  int begun_ = 0;
  std::set<int> in_flight_;
  bool has_ended_ = false;
  // The subject is known to fall silent, so the suite no longer waits each silence out.
  bool hasty_ = false;
  Duration lost_to_silences_{};
  // Twice over, a case could not be played out.
  bool given_up_ = false;
  std::vector<Finding> doubtful_;
};

}  // namespace eleventh::conformance
