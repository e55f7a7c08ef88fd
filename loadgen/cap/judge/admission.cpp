#include "loadgen/cap/judge/admission.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "loadgen/cap/judge/refusals.h"

namespace eleventh::loadgen::cap {
namespace {

// The most deliveries that are looked past, as a greeting that comes before the slot is taken.
constexpr int kLongestGreeting = 6;
// Whoever has a slot shows it within so many times the longest that anybody else took.
constexpr double kOnsetsToShow = 1.5;
// One of them would have shown in so many times the mean, but for a chance of one in 3,000.
constexpr int kMeanOnsetsToShow = 8;
// The last departure to be noticed can be so many times the lateness of the others behind them.
constexpr int kLatenessOfTheLast = 2;
// Fewer users than this may all have started quickly by luck.
constexpr int kUsersToShowOnset = 16;
// So many may be in the tail of the normal waits, whose length only the first users could show.
constexpr double kTailShare = 0.08;
// A user who gets one thing while the first gets so many has had the rest of a greeting, and no more.
constexpr int kEventsOfABriskStream = 12;
// Where streams end and others take their place, a queue shows if at most this share is ever served at once,
constexpr double kQueueShare = 0.85;
// and if so many recent users waited, in the median, twice as long as the early ones.
constexpr std::size_t kWaitsToCompare = 5;
constexpr double kMedian = 0.5;
// The early ones may all have met one lull. So twice the wait of the quicker of them is cause to watch on.
constexpr double kLowerQuartile = 0.25;

// The users, split by whether they had reached one milestone at one instant.
class Census {
 public:
  Census(const Record& record, Milestone milestone, Instant from, Instant at)
      : record_(&record), at_(at), result_{.milestone = milestone, .peak_since = record.started} {
    for (const Visit& visit : record.visits) {
      if (visit.role != Role::kUser || visit.started > at) {
        continue;
      }
      if (visit.left && visit.gone < at) {
        result_.last_hang_up = std::max(result_.last_hang_up, visit.gone);
      }
      const bool refused = visit.refused_after_greeting() && visit.failure->at <= at;
      if (const auto reached = visit.reached(milestone); reached && *reached <= at && !refused) {
        admitted_.push_back(&visit);
      } else if (visit.present(at)) {
        waiting_.push_back(&visit);
      } else if (turned_away(record, visit) && visit.failure->at >= from) {
        refused_.push_back(&visit);
      }
    }
    find_peak();
    find_normal_wait();
    allow_for_a_gap();
    const std::vector<Stretch> stretches = stretches_at_peak(from);
    result_.peak_is_sure = hides_no_slot(stretches) && outlasts_a_rate_limit(stretches);
    result_.waiting = static_cast<int>(waiting_.size());
    std::vector<const Visit*> recent;
    std::ranges::copy_if(admitted_, std::back_inserter(recent),
                         [&](const Visit* visit) { return visit->reached(milestone) > at - limit(); });
    result_.waits_grew = is_queue(recent, kLowerQuartile);
    if (at - result_.peak_since >= limit()) {
      find_kept_out(recent);
    }
  }

  [[nodiscard]] const Admission& result() const { return result_; }

  // Whether users are kept out just short of this milestone, which the service does give to others. One
  // broadcast also leaves those who came after it a delivery behind, so the others must go on getting more.
  [[nodiscard]] bool shows_greeting() const {
    const auto is_greeted = [&](const Visit* visit) { return visit->progress(at_) == result_.milestone - 1; };
    if (queues_) {
      // Streams that take turns for each event queue too, but none of them has to end for that to move.
      return ended_ >= result_.peak && result_.milestone == kFirstDelivery + 1 &&
             2 * std::ranges::count_if(waiting_, is_greeted) > std::ssize(waiting_);
    }
    const auto greeted = std::ranges::count_if(kept_out_, is_greeted);
    if (greeted == 0 || static_cast<double>(greeted) <= kStrayShare * static_cast<double>(kept_out_.size())) {
      return false;
    }
    // A greeting comes at once. If the waiters still get things, they are taking turns, and nobody is kept
    // out.
    const bool take_turns = std::ranges::any_of(waiting_, [&](const Visit* visit) {
      const Instant latest = visit->last_progress(at_);
      return latest > at_ - limit() && visit->progress(at_) > kFirstDelivery &&
             latest > visit->started + record_->plan.patience * 3 / 4;
    });
    const Instant since = result_.kept_out->last_progress(at_);
    const auto flowing = std::ranges::count_if(admitted_, [&](const Visit* visit) {
      return visit->present(at_) && visit->progress(at_) > result_.milestone &&
             visit->last_progress(at_) > since;
    });
    return result_.peak > 0 && !take_turns &&
           (result_.milestone <= record_->baseline->furthest ||
            (flowing > 0 && 4 * flowing >= 3 * std::ptrdiff_t{result_.served}));
  }

 private:
  // Of the number who are being served.
  struct Change {
    Instant at;
    int by = 0;
    bool hang_up = false;

    auto operator<=>(const Change&) const = default;
  };

  struct Stretch {
    Instant from;
    Instant to;
  };

  [[nodiscard]] Duration limit() const { return record_->plan.limit(result_.normal); }

  [[nodiscard]] Instant began_to_wait(const Visit& visit) const {
    const bool past_greeting = result_.milestone > std::max(record_->baseline->milestone, kHeaders);
    return past_greeting ? visit.reached(result_.milestone - 1).value_or(visit.started) : visit.started;
  }

  [[nodiscard]] Duration wait_of(const Visit& visit) const {
    return *visit.reached(result_.milestone) - began_to_wait(visit);
  }

  void find_peak() {
    for (const Visit* visit : admitted_) {
      const Instant reached = *visit->reached(result_.milestone);
      changes_.push_back({.at = reached, .by = 1});
      if (visit->present(at_)) {
        ++result_.served;
        continue;
      }
      changes_.push_back(
          {.at = visit->left ? *visit->gone : std::max(*visit->gone - kReordering, reached + 1ns),
           .by = -1,
           .hang_up = visit->left});
      departures_.push_back(*visit->gone);
      ended_ += visit->completed ? 1 : 0;
    }
    std::ranges::sort(departures_);
    std::ranges::sort(changes_);
    int level = 0;
    for (const Change& change : changes_) {
      level += change.by;
      if (level > result_.peak) {
        result_.peak = level;
        result_.peak_since = change.at;
      }
    }
  }

  // The stretches after `from` in which the peak was being served. If slots came back late after users hung
  // up, one more may be later still, so that time is left out.
  [[nodiscard]] std::vector<Stretch> stretches_at_peak(Instant from) const {
    std::vector<Stretch> stretches;
    std::optional<Instant> hang_up;
    int level = 0;
    for (auto change = changes_.begin(); change != changes_.end(); ++change) {
      level += change->by;
      hang_up = change->hang_up ? change->at : hang_up;
      if (level < result_.peak) {
        continue;
      }
      if (hang_up) {
        const Duration lateness = change->at - *std::exchange(hang_up, std::nullopt) - result_.onset;
        from = std::max(from, change->at + (kLatenessOfTheLast * lateness));
      }
      const Instant to = change + 1 == changes_.end() ? at_ : (change + 1)->at;
      stretches.push_back({std::max(change->at, from), std::max(to, from)});
    }
    return stretches;
  }

  // A slot that is changing hands shows within one long stretch for certain, and within many short ones by
  // chance.
  [[nodiscard]] bool hides_no_slot(const std::vector<Stretch>& stretches) const {
    Duration longest{};
    Duration total{};
    for (const auto& [from, to] : stretches) {
      longest = std::max(longest, to - from);
      total += to - from;
    }
    const auto needed = kOnsetsToShow * (result_.onset + kReordering);
    return longest >= needed || (total >= needed && total >= kMeanOnsetsToShow * (mean_onset_ + kReordering));
  }

  // Where users are turned away at once, that must have gone on for most of the patience, and not been cut
  // short by a pause. Streams that end make room, so for them the refusals tell this in other ways.
  [[nodiscard]] bool outlasts_a_rate_limit(const std::vector<Stretch>& stretches) const {
    std::vector<Instant> times;
    for (const Visit* visit : refused_) {
      if (is_instant_refusal(*record_, *visit)) {
        times.push_back(visit->failure->at);
      }
    }
    if (ended_ > 0 || times.size() < kFewestRefusals || 2 * times.size() < refused_.size()) {
      return true;
    }
    std::ranges::sort(times);
    const Duration patience = record_->plan.patience;
    Duration pressed{};
    for (const auto& [from, to] : stretches) {
      const std::ranges::subrange within(std::ranges::lower_bound(times, from),
                                         std::ranges::upper_bound(times, to));
      for (const auto [before, after] : within | std::views::pairwise) {
        pressed += std::min(after - before, patience / 4);
      }
    }
    return pressed >= patience * 3 / 4;
  }

  // A wait during which somebody left may have been a wait for their slot, so it says nothing of what is
  // normal.
  void find_normal_wait() {
    int onsets = 0;
    for (const Visit* visit : admitted_) {
      const Instant reached = *visit->reached(result_.milestone);
      const auto unaided_wait = [&](Instant since) -> Duration {
        const auto departure = std::ranges::lower_bound(departures_, since);
        return departure == departures_.end() || *departure > reached + kReordering ? reached - since : 0s;
      };
      result_.normal = std::max(result_.normal, unaided_wait(began_to_wait(*visit)));
      const Duration onset = unaided_wait(visit->started);
      result_.onset = std::max({result_.onset, result_.normal, onset});
      mean_onset_ += onset > 0s ? (onset - mean_onset_) / ++onsets : 0s;
    }
  }

  // What seems a wait behind a greeting may be a gap between events, longer than a few first gaps were.
  void allow_for_a_gap() {
    if (result_.milestone <= kFirstDelivery || result_.peak >= kUsersToShowOnset) {
      return;
    }
    for (const Visit* visit : admitted_) {
      const auto served = visit->deliveries | std::views::drop(result_.milestone - kFirstDelivery);
      for (const auto [before, after] : served | std::views::pairwise) {
        result_.onset = after <= at_ ? std::max(result_.onset, after - before) : result_.onset;
      }
    }
  }

  void find_kept_out(const std::vector<const Visit*>& recent) {
    std::ranges::copy_if(refused_, std::back_inserter(kept_out_),
                         [&](const Visit* visit) { return visit->failure->at >= at_ - limit(); });
    std::ranges::copy_if(waiting_, std::back_inserter(kept_out_),
                         [&](const Visit* visit) { return at_ - began_to_wait(*visit) >= limit(); });
    // While users come and go, there is always somebody in the tail of the normal waits.
    if (!recent.empty() &&
        static_cast<double>(kept_out_.size()) <= kTailShare * (result_.served + result_.waiting)) {
      kept_out_.clear();
    }
    queues_ = kept_out_.empty() && is_queue(recent, kMedian);
    if (queues_) {
      kept_out_ = recent;
    }
    // Whoever has got furthest shows best what the wait is for.
    const auto furthest = std::ranges::max_element(
        kept_out_, {}, [&](const Visit* visit) { return std::min(visit->progress(at_), kHeaders); });
    result_.kept_out = kept_out_.empty() ? nullptr : *furthest;
  }

  [[nodiscard]] bool is_queue(const std::vector<const Visit*>& recent, double early_quantile) const {
    if (recent.size() < kWaitsToCompare ||
        result_.peak > kQueueShare * static_cast<double>(result_.served + result_.waiting)) {
      return false;
    }
    // The first to come found room, if there is room for as many as the peak.
    const auto early = std::span(admitted_).first(static_cast<std::size_t>((result_.peak + 1) / 2));
    return wait_at(kMedian, recent) > 2 * wait_at(early_quantile, early) + record_->plan.late(0s);
  }

  [[nodiscard]] Duration wait_at(double quantile, std::span<const Visit* const> visits) const {
    std::vector<Duration> waits(visits.size());
    std::ranges::transform(visits, waits.begin(), [&](const Visit* visit) { return wait_of(*visit); });
    const auto nth =
        waits.begin() + static_cast<std::ptrdiff_t>(quantile * static_cast<double>(waits.size()));
    std::ranges::nth_element(waits, nth);
    return *nth;
  }

  const Record* record_;
  Instant at_;
  Admission result_;
  std::vector<const Visit*> admitted_;
  std::vector<const Visit*> waiting_;
  std::vector<const Visit*> refused_;
  std::vector<const Visit*> kept_out_;
  std::vector<Change> changes_;
  std::vector<Instant> departures_;
  Duration mean_onset_{};
  int ended_ = 0;        // Of the admitted, those whose streams ended by themselves.
  bool queues_ = false;  // All get in, but only as others' streams end.
};

// The milestones that somebody has been just short of for longer than the patience, or was refused at.
std::vector<bool> milestones_missed(const Record& record, Instant from, Instant at) {
  std::vector<bool> missed(kFirstDelivery + kLongestGreeting + 1);
  for (const Visit& visit : record.visits) {
    // Where streams end, a queue behind a greeting may move too fast for anybody to be stuck in it.
    if (visit.stream && visit.completed && visit.completed <= at) {
      missed[kFirstDelivery + 1] = true;
    }
    const bool stuck = visit.present(at) ? at - visit.last_progress(at) > record.plan.patience
                                         : visit.failure && visit.failure->at >= from;
    if (const auto next = static_cast<std::size_t>(std::ptrdiff_t{visit.progress(at)} + 1);
        visit.role == Role::kUser && stuck && next < missed.size()) {
      missed[next] = true;
    }
  }
  return missed;
}

}  // namespace

Admission assess_admission(const Record& record, Instant from, Instant at) {
  const Milestone first = record.baseline->milestone;
  const std::vector<bool> missed = milestones_missed(record, from, at);
  for (auto milestone = static_cast<Milestone>(missed.size()) - 1; milestone > first; --milestone) {
    if (!missed[static_cast<std::size_t>(milestone)]) {
      continue;
    }
    if (const Census census(record, milestone, from, at); census.shows_greeting()) {
      return census.result();
    }
  }
  return assess_admission(record, first, from, at);
}

Admission assess_admission(const Record& record, Milestone milestone, Instant from, Instant at) {
  return Census(record, milestone, from, at).result();
}

int count_admitted(const Record& record, Milestone milestone, Instant from, Instant to) {
  return static_cast<int>(std::ranges::count_if(record.visits, [&](const Visit& visit) {
    const std::optional<Instant> at = visit.reached(milestone);
    return visit.role == Role::kUser && at && *at >= from && *at <= to && !visit.refused_after_greeting();
  }));
}

Flow assess_flow(const Record& record, Instant from, Instant to) {
  Flow flow;
  const Milestone first = record.baseline->milestone;
  std::vector<Milestone> of_silent;
  std::optional<int> fewest;  // Events that make a user flowing, by what the first user got.
  for (const Visit& visit : record.visits) {
    if (visit.role != Role::kUser || !visit.present(from)) {
      continue;
    }
    const int events = visit.progress(to) - std::max({visit.progress(from), first, kHeaders});
    fewest = fewest.value_or(events >= kEventsOfABriskStream ? 2 : 1);
    if (events >= *fewest) {
      ++flow.flowing;
    } else if (visit.present(to)) {
      ++flow.silent;
      of_silent.push_back(visit.progress(to));
    }
    flow.cut_off += visit.failure && visit.failure->at <= to && visit.reached(first) ? 1 : 0;
  }
  std::map<Milestone, int> stopped_at;
  for (const Milestone milestone : of_silent) {
    if (milestone < of_silent.front()) {
      flow.behind = std::max(flow.behind, ++stopped_at[milestone]);
    }
  }
  return flow;
}

}  // namespace eleventh::loadgen::cap
