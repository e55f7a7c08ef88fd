#include "loadgen/cap/judge/rounds.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <utility>

#include "loadgen/cap/judge/curve.h"
#include "loadgen/cap/judge/refusals.h"

namespace eleventh::loadgen::cap {
namespace {

// Events of random timing leave no gap this many times the mean gap between them.
constexpr int kLongestChanceGap = 10;
constexpr double kQuickerReplies = 25;  // A percentile.
// A busy scheduler holds a process back for no longer than this.
constexpr Duration kSchedulingDelay = 50ms;
// Users are in step if nine in ten got their latest event within this share of the time between events.
constexpr double kInStepShare = 0.1;
constexpr std::size_t kFewestInStep = 8;
// A round lasts two mean gaps or more, in which events of random timing reach 86% of the users.
constexpr double kHeardShare = 0.5;

// A full pool completes requests in waves, and a window with sharp edges would count one wave more or less by
// chance. So this one's edges slope, over the time between two waves.
class Window {
 public:
  Window(Instant from, Instant to, Duration slope)
      : from_(from), length_(to_seconds(to - from)), slope_(std::min(to_seconds(slope), length_ / 2)) {}

  [[nodiscard]] double weight(Instant at) const {
    const double second = to_seconds(at - from_);
    return std::clamp(std::min(second, length_ - second) / slope_, 0.0, 1.0);
  }

  // The integral of the weight.
  [[nodiscard]] double seconds() const { return length_ - slope_; }

 private:
  Instant from_;
  double length_;
  double slope_;
};

class Summary {
 public:
  Summary(const Record& record, Round round, Duration pace)
      : record_(&record),
        round_(std::move(round)),
        pace_(std::max<Duration>(pace, 1ms)),
        window_(round_.from, round_.to, pace_),
        events_(round_.kind == Round::Kind::kSteady && !record.baseline->whole_reply()) {}

  void add(const Visit& visit) {
    if (visit.role != round_.role || visit.started > round_.to || (visit.gone && *visit.gone < round_.from)) {
      return;
    }
    visits_.push_back(&visit);
    add_deliveries(visit);
    if (visit.failure && visit.failure->at <= round_.to) {
      ++round_.failures;
      round_.turned_away += turned_away(*record_, visit) ? 1 : 0;
      if (timed_out(*record_, visit)) {
        ++timeouts_;
        first_timeout_ = std::min(first_timeout_, visit.failure->at);
      }
    }
    if (visit.present(round_.to) && round_.to - visit.last_progress(round_.to) > record_->plan.limit(pace_)) {
      ++round_.unfinished;
    }
  }

  Round finish() && {
    find_longest_silence();
    if (const auto count = static_cast<double>(round_.cycles.count); count > 1 && sum_ > 0) {
      round_.variation = std::max((count * sum_of_squares_ / (sum_ * sum_)) - 1, 0.0) * count / (count - 1);
    }
    if (round_.kind == Round::Kind::kSteady) {
      finish_steady();
    } else {
      finish_wave();
    }
    return std::move(round_);
  }

 private:
  // A stream's first two events come after waits of another kind: to be admitted, and past a greeting.
  void add_deliveries(const Visit& visit) {
    const std::vector<Instant>& times = visit.deliveries;
    const std::size_t skipped = events_ ? 2 : 0;
    const auto first = static_cast<std::size_t>(std::ranges::lower_bound(times, round_.from) - times.begin());
    round_.heard += first < times.size() && times[first] <= round_.to ? 1 : 0;
    int count = 0;
    for (std::size_t i = std::max(first, skipped); i < times.size() && times[i] <= round_.to; ++i) {
      const Duration cycle = times[i] - (i == 0 ? visit.asked : times[i - 1]);
      round_.cycles.add(cycle);
      timed_from_ = events_ ? std::min(timed_from_, times[i - 1]) : timed_from_;
      sum_ += to_seconds(cycle);
      sum_of_squares_ += to_seconds(cycle) * to_seconds(cycle);
      round_.deliveries += window_.weight(times[i]);
      times_.push_back(times[i]);
      ++count;
    }
    if (visit.present(round_.from) && visit.present(round_.to)) {
      round_.counts.push_back(count);
    }
    if (count > 0 && visit.present(round_.to)) {
      latest_.push_back(visit.last_progress(round_.to));
    }
  }

  // The gaps that end in a round began before it, so a pause in that time counts too.
  void find_longest_silence() {
    std::ranges::sort(times_);
    std::vector<Instant> heard;
    for (const Visit* visit : visits_) {
      const std::vector<Instant>& times = visit->deliveries;
      heard.insert(heard.end(), std::ranges::lower_bound(times, timed_from_),
                   std::ranges::lower_bound(times, round_.from));
    }
    std::ranges::sort(heard);
    heard.append_range(times_);
    Instant previous = timed_from_;
    for (const Instant at : heard) {
      round_.longest_silence = std::max(round_.longest_silence, at - std::exchange(previous, at));
    }
    round_.longest_silence = std::max(round_.longest_silence, round_.to - previous);
  }

  void finish_steady() {
    // Streams begin in groups and keep their rhythm, so a count of their events depends on where the window
    // falls. The gaps that end in it do not. Replies are counted, as some of their users may get none at all.
    round_.deliveries = events_ ? static_cast<double>(times_.size()) : round_.deliveries;
    round_.user_seconds = events_ ? sum_ : round_.users * window_.seconds();
    const Duration mean_gap = (round_.to - round_.from) / std::max<std::ptrdiff_t>(std::ssize(times_), 1);
    // Replies that move in waves leave a silence as long as the quicker of them take.
    const Duration wave =
        events_ || times_.empty() ? pace_ : std::min(pace_, round_.cycles.percentile(kQuickerReplies));
    const Duration by_chance = wave * 3 / 2 + kLongestChanceGap * mean_gap + kSchedulingDelay;
    round_.paused = times_.empty() || round_.longest_silence > by_chance;
    round_.stopped = !events_ && round_.paused &&
                     (timeouts_ > 0 || round_.longest_silence >= record_->plan.standstill(pace_));
    if (events_ && latest_.size() >= kFewestInStep && !times_.empty()) {
      std::ranges::sort(latest_);
      const std::size_t stragglers = latest_.size() / 20;
      const Duration spread = latest_[latest_.size() - 1 - stragglers] - latest_[stragglers];
      round_.in_step =
          to_seconds(spread) < kInStepShare * to_seconds(std::min(round_.cycles.mean(), pace_)) &&
          2 * std::ssize(latest_) > round_.users;
      round_.paused = round_.paused && !round_.in_step;
      const Instant tick = latest_[stragglers] - from_seconds(kInStepShare * to_seconds(pace_));
      round_.heard_last = static_cast<int>(std::ranges::count_if(visits_, [&](const Visit* visit) {
        return visit->started < tick && visit->last_progress(round_.to) >= tick;
      }));
    }
  }

  void finish_wave() {
    round_.deliveries = static_cast<double>(times_.size());
    for (const Instant at : times_ | std::views::reverse) {
      round_.finishes.push_back(to_seconds(at - round_.from));
      round_.user_seconds += round_.finishes.back();
    }
    round_.unfinished = std::max(round_.users - static_cast<int>(times_.size()) - round_.turned_away, 0);
    // Refusals while others are being served are a cap, which timing finds. Only the mode `burst` stops at
    // them.
    const bool froze = timeouts_ > 0 &&
                       (times_.empty() || times_.front() >= first_timeout_ - kSchedulingDelay) &&
                       first_timeout_ - round_.from > pace_ * 5 / 2;
    // In a large burst even stray errors come several in a row, but most of them come alone.
    const bool refuses = round_.turned_away > 0 &&
                         (timeouts_ > 0 || 2 * kRefusalsToTurnAway * round_.turned_away >= round_.failures);
    round_.stopped = round_.unfinished > 0 || froze || (refuses && record_->plan.mode == Mode::kBurst);
  }

  const Record* record_;
  Round round_;
  Duration pace_;
  Window window_;
  bool events_;
  Instant timed_from_ = round_.from;
  std::vector<const Visit*> visits_;
  std::vector<Instant> times_;
  std::vector<Instant> latest_;
  double sum_ = 0;
  double sum_of_squares_ = 0;
  int timeouts_ = 0;
  Instant first_timeout_ = Instant::max();
};

}  // namespace

Round sum_up(const Record& record, Round round, Duration pace, std::size_t first_visit) {
  Summary summary(record, std::move(round), pace);
  for (const Visit& visit : record.visits | std::views::drop(first_visit)) {
    summary.add(visit);
  }
  return std::move(summary).finish();
}

bool reaches_all(const Round& round) {
  const double on_pace = kOnPaceShare * round.users;
  if (round.in_step) {
    return round.heard_last >= on_pace;
  }
  return round.heard >= kHeardShare * round.users && round.users - round.unfinished >= on_pace;
}

}  // namespace eleventh::loadgen::cap
