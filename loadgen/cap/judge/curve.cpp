#include "loadgen/cap/judge/curve.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <vector>

#include "loadgen/cap/judge/admission.h"

namespace eleventh::loadgen::cap {
namespace {

using Rounds = std::vector<const Round*>;

// With this many times the cap asking, a queue never runs dry.
constexpr double kPlateauFactor = 1.5;
// Rounds of one steady service differ by this share for reasons that no count of samples removes.
constexpr double kDrift = 0.03;
// Streams that borrow one of a few slots for part of each gap meet there by chance, well below their cap.
constexpr double kCalmShareOfStreams = 0.5;
// Pauses do not hit so many rounds in a row.
constexpr int kRoundsToOutvote = 6;
// A delay this short, in seconds, is lost in scheduling and is felt by nobody.
constexpr double kUnnoticed = 0.01;
// A pass must rule out that fewer than this share are served at once.
constexpr double kSurelyServedShare = 0.72;
// A round with fewer samples than this may be quick, slow or even by luck.
constexpr std::uint64_t kSamplesToShowVariation = 20;
// Gaps that vary less than this follow a clock.
constexpr double kRegularVariation = 0.2;
// Times that vary less than this, a tenth of their mean, are clockwork once so many have been seen.
constexpr double kClockworkVariation = 0.01;
constexpr double kSamplesOfClockwork = 3;
// A few samples can agree by luck, so they are taken to include one that is off by the whole mean.
constexpr double kAssumedVariation = 1;
// A slot may be held for a small part of each gap in a stream, and that part may vary so many times more.
constexpr double kSlotVariationFactor = 20;
// A user's count of events tells how they fare once a lone user would get so many.
constexpr double kEventsToCompare = 8;
constexpr double kServedShare = 0.65;
constexpr double kIdleShare = 0.45;

double samples(const Round& round) { return std::max(round.deliveries, 0.5); }

bool is_wave(const Round* round) { return round->kind == Round::Kind::kWave; }

double cycle(const Round& round) { return round.user_seconds / samples(round); }

// Samples are compared only with those of the same number of users, as a larger one may have had a queue.
double variation_of(const Rounds& rounds, double assumed = kAssumedVariation) {
  struct Sums {
    double count = 0;
    double sum = 0;
    double squares = 0;
  };
  std::map<int, Sums> sizes;
  for (const Round* round : rounds) {
    const auto count = static_cast<double>(round->cycles.count);
    const double mean = to_seconds(round->cycles.mean());
    Sums& sums = sizes[round->users];
    sums.count += count;
    sums.sum += count * mean;
    sums.squares += mean * mean * (count + (round->variation * std::max(count - 1, 0.0)));
  }
  double total = assumed;
  double freedom = 1;
  for (const auto& [users, sums] : sizes) {
    if (sums.sum > 0) {
      total += sums.count * std::max((sums.count * sums.squares / (sums.sum * sums.sum)) - 1, 0.0);
      freedom += sums.count - 1;
    }
  }
  return total / freedom;
}

// When we are held up ourselves, a stream's next gap seems short. So its quickest rounds are no standard.
Rounds without_too_quick(Rounds rounds) {
  std::ranges::sort(rounds, std::greater{}, [](const Round* round) { return cycle(*round); });
  const double typical = cycle(*rounds[rounds.size() / 2]);
  std::erase_if(rounds, [&](const Round* round) {
    return cycle(*round) * (1 + kDrift) < typical && round->variation < kRegularVariation;
  });
  return rounds;
}

// A pause makes a round vary as well as slow, and must not widen the margin by which it is judged.
Rounds steadier_half(const Rounds& rounds) {
  Rounds ample = rounds;
  std::erase_if(ample, [](const Round* round) { return round->cycles.count < kSamplesToShowVariation; });
  std::ranges::sort(ample, {}, &Round::variation);
  ample.resize((ample.size() + 1) / 2);
  return ample.empty() ? rounds : ample;
}

// Noise on a machine only ever slows a round down. So this drops those that are slower than the best by more
// than chance explains.
Rounds undisturbed(Rounds rounds, double variation, const std::function<double(const Round&)>& speed) {
  const auto margin = [&](const Round& round) {
    return std::exp(kBeyondChance * std::sqrt(variation / samples(round)));
  };
  double best = 0;
  for (const Round* round : rounds) {
    const bool may_be_luck = round->cycles.count < kSamplesToShowVariation && variation > kDrift;
    best = may_be_luck ? best : std::max(best, speed(*round) / margin(*round));
  }
  std::erase_if(rounds,
                [&](const Round* round) { return speed(*round) * margin(*round) * (1 + kDrift) < best; });
  return rounds;
}

// The rounds that `wanted` picks, or else those of the size `fallback`. Paused ones count only if all are.
Rounds select(const Rounds& all, int fallback, const std::function<bool(int)>& wanted) {
  Rounds chosen;
  std::ranges::copy_if(all, std::back_inserter(chosen),
                       [&](const Round* round) { return round->users == fallback || wanted(round->users); });
  if (!std::ranges::all_of(chosen, &Round::paused)) {
    std::erase_if(chosen, [](const Round* round) { return round->paused; });
  }
  return chosen;
}

// Streams that began together can all be in their short gaps for a whole round. Then rounds differ by more
// than their samples do, and this standard error of a figure, as a share, is the larger.
double error_between(const Rounds& rounds, const std::function<double(const Round&)>& figure, double mean,
                     double all_samples) {
  double variance = 0;
  for (const Round* round : rounds) {
    variance += samples(*round) / all_samples * std::pow((figure(*round) / mean) - 1, 2);
  }
  return std::sqrt(variance / static_cast<double>(rounds.size()));
}

// One step towards the fit: splits the rounds at the cap that the step before found.
Curve refit(const Rounds& all, double cap, bool streams) {
  const auto [least, most] = std::ranges::minmax(all, {}, &Round::users);
  Curve curve{
      .largest = most->users,
      .calm_up_to = std::min(kCalmShare * cap, streams ? std::max(kCalmShareOfStreams * cap, 2.0) : cap),
      .full_from = kPlateauFactor * cap};

  Rounds calm = select(all, least->users, [&](int users) { return users <= curve.calm_up_to; });
  curve.calm_rounds = static_cast<int>(calm.size());
  calm = streams ? without_too_quick(calm) : calm;
  calm = undisturbed(calm, variation_of(steadier_half(calm)),
                     [](const Round& round) { return 1 / cycle(round); });
  // Of two rounds of streams that disagree, either may be the odd one.
  curve.calm_rounds = streams && curve.calm_rounds == 2 ? static_cast<int>(calm.size()) : curve.calm_rounds;
  const double variation = curve.variation = variation_of(calm);
  double count = 0;
  for (const Round* round : calm) {
    curve.pace += round->user_seconds;
    count += samples(*round);
  }
  curve.pace /= count;
  curve.calm_samples = count;
  curve.scatters = variation_of(calm, 0) > kClockworkVariation;
  curve.pace_error =
      std::max(std::sqrt(variation / count), streams ? error_between(calm, cycle, curve.pace, count) : 0);

  curve.plateau_variation =
      streams ? std::clamp(kSlotVariationFactor * variation, variation, std::max(variation, 1.0)) : variation;
  const auto served = [&](const Round& round) { return served_at_once(round, curve.pace); };
  Rounds full = select(all, most->users, [&](int users) { return users >= curve.full_from; });
  // A wave's figure rests on its few slowest replies, so it gives way to steady rounds.
  if (!std::ranges::all_of(full, is_wave)) {
    std::erase_if(full, is_wave);
  }
  curve.plateau_rounds = static_cast<int>(full.size());
  double weights = 0;
  count = 0;
  full = undisturbed(full, curve.plateau_variation, served);
  for (const Round* round : full) {
    const double weight = round->user_seconds / round->users;
    curve.served += weight * served(*round);
    weights += weight;
    count += samples(*round);
    curve.plateau = round;
  }
  // A service that is short of CPU does best with the fewest users, but shows what it lacks with the most.
  if (curve.plateau->cpu.starved && !curve.plateau->cpu.is_full() && most->cpu.is_full()) {
    curve.plateau = most;
  }
  curve.served /= weights;
  curve.plateau_error = std::max(std::sqrt(curve.plateau_variation / count),
                                 streams ? error_between(full, served, curve.served, count) : 0);
  for (const Round* round : all) {
    curve.most_served = std::max(curve.most_served, std::min<double>(served(*round), round->users));
  }
  return curve;
}

std::optional<int> split_of(const Round& round, double pace) {
  const double expected = to_seconds(round.to - round.from) / pace;
  const auto share_above = [&](double share) {
    return std::ranges::count_if(round.counts, [&](int count) { return count > share * expected; });
  };
  const auto served = share_above(kServedShare);
  const auto unclear = share_above(kIdleShare) - served;
  const bool split = served > 0 && served + unclear < std::ssize(round.counts) &&
                     static_cast<double>(unclear) <= kStrayShare * static_cast<double>(served);
  return expected >= kEventsToCompare && split ? std::optional(static_cast<int>(served)) : std::nullopt;
}

}  // namespace

double served_at_once(const Round& round, double pace) {
  if (round.kind == Round::Kind::kSteady) {
    return round.in_step ? round.users : round.users * pace / cycle(round);
  }
  // The sum below is thrown by the least error in `pace` when next to nobody has waited.
  if (const double on_average = round.deliveries * pace / cycle(round);
      round.finishes.empty() || on_average >= kOnPaceShare * round.deliveries) {
    return round.finishes.empty() ? 0 : on_average;
  }
  // Each slot is busy from the start of a wave until its last reply. So with n slots, the n latest replies
  // took as long in sum as serving all did, in whatever order and however unevenly they were served.
  double work = pace * round.deliveries;
  double slots = 0;
  for (const double finish : round.finishes) {
    if (work < finish) {
      return slots + (work / finish);
    }
    work -= finish;
    ++slots;
  }
  return slots;
}

double Curve::error() const { return std::hypot(pace_error, plateau_error); }

bool Curve::is_clockwork() const { return !scatters && calm_samples >= kSamplesOfClockwork; }

bool Curve::is_certain() const {
  const double margin =
      std::exp(kBeyondChance *
               (keeps_pace ? std::hypot(pace_error, plateau_error * std::sqrt(variation / plateau_variation))
                           : error()));
  if (keeps_pace) {
    // If few users fared worse than many, something disturbed the few.
    const bool doubtful = served * kOnPaceShare > largest * margin && calm_rounds < 2;
    return plateau->in_step || largest == 1 ||
           (!doubtful && served * (1 + (kUnnoticed / pace)) / margin >= kSurelyServedShare * largest);
  }
  // If a round did serve nearly so many, pauses may have hit all that say otherwise.
  const bool may_be_pauses = plateau->paused || most_served >= kOnPaceShare * largest;
  return plateau_rounds >= (may_be_pauses ? kRoundsToOutvote : 2) &&
         served * margin * (1 + kDrift) < largest && served < kOnPaceShare * plateau->users;
}

std::optional<Curve> fit_curve(const Record& record, int most) {
  Rounds all;
  for (const Round& round : record.rounds) {
    if (round.kind != Round::Kind::kBurst && round.role == Role::kUser && round.users <= most &&
        round.user_seconds > 0 && !round.stopped) {
      all.push_back(&round);
    }
  }
  if (all.empty()) {
    return std::nullopt;
  }
  // The fit starts from "all are served", and falls until no round that it takes for calm has a queue.
  const bool streams = !record.baseline->whole_reply();
  double cap = std::ranges::max(all, {}, &Round::users)->users;
  Curve curve = refit(all, cap, streams);
  // A figure that rests on few samples may be far too low, and must not push good rounds out.
  const auto generous = [&] { return std::max(curve.served * (1 + curve.error()), 1.0); };
  while (generous() < cap) {
    cap = generous();
    curve = refit(all, cap, streams);
  }
  const double unnoticed = record.plan.mode == Mode::kSweep ? 0 : kUnnoticed;
  curve.keeps_pace = curve.served * (1 + (unnoticed / curve.pace)) >= kOnPaceShare * curve.largest;
  return curve;
}

std::optional<int> count_served_among_idle(const Record& record, const Curve& curve) {
  if (record.baseline->whole_reply()) {
    return std::nullopt;
  }
  // A few users who take turns can fare unevenly by chance. Many all get little, so the largest round must
  // agree.
  const std::optional<int> served = split_of(*curve.plateau, curve.pace);
  const bool agrees = std::ranges::any_of(record.rounds, [&](const Round& round) {
    return round.users == curve.largest && split_of(round, curve.pace) == served;
  });
  return agrees ? served : std::nullopt;
}

}  // namespace eleventh::loadgen::cap
