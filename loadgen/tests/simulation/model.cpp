#include "loadgen/tests/simulation/model.h"

#include <fmt/format.h>

#include <array>
#include <ostream>

namespace eleventh::loadgen::simulation {
namespace {

double factor_of(Distribution::Kind kind, std::mt19937_64& random) {
  constexpr double kSigma = 0.7;
  switch (kind) {
    case Distribution::Kind::kUniform:
      return std::uniform_real_distribution(0.5, 1.5)(random);
    case Distribution::Kind::kExponential:
      return std::exponential_distribution()(random);
    case Distribution::Kind::kLogNormal:
      return std::lognormal_distribution(-kSigma * kSigma / 2, kSigma)(random);
    case Distribution::Kind::kTwoSpeeds:  // As with a cache that one request in five misses.
      return std::bernoulli_distribution(0.2)(random) ? 3 : 0.5;
    case Distribution::Kind::kConstant:
      break;
  }
  return 1;
}

std::string text_of(const Distribution& distribution) {
  constexpr std::array kNames{"constant", "uniform", "exponential", "log-normal", "two speeds"};
  return fmt::format("{} {}", to_text(distribution.mean),
                     kNames.at(static_cast<std::size_t>(distribution.kind)));
}

}  // namespace

Duration Distribution::draw(std::mt19937_64& random) const {
  return from_seconds(to_seconds(mean) * factor_of(kind, random));
}

std::optional<double> Model::cap() const {
  switch (fault) {
    case Fault::kNone:
    case Fault::kRateLimit:
      return std::nullopt;
    case Fault::kBorrowedSlot:
      return slots * to_seconds(work.mean + gap.mean) / to_seconds(work.mean);
    case Fault::kDeadlock:
      return slots - 1;
    default:
      return slots * instances;
  }
}

std::ostream& operator<<(std::ostream& out, const Model& model) {
  constexpr std::array kFaults{"healthy", "held slot", "reply slot", "borrowed slot",
                               "leak",    "deadlock",  "rate limit"};
  out << fmt::format("{} {}, {} x {}{}, max {}, work {}", kFaults.at(static_cast<std::size_t>(model.fault)),
                     model.stream ? "stream" : "reply", model.instances, model.slots,
                     model.random_balancing ? " at random" : "", model.max, text_of(model.work));
  if (model.stream) {
    out << fmt::format(", gap {}, events {}, greeting {}{}{}{}", text_of(model.gap), model.events,
                       static_cast<int>(model.greeting), model.pings_waiters ? ", pings" : "",
                       model.shared_clock ? ", shared clock" : "",
                       model.notices_late ? ", notices late" : "");
  }
  return out << fmt::format("{}, {:g} a second, jitter {}, pause {}, errors {:g}",
                            model.gives_up ? ", gives up after " + to_text(*model.gives_up) : "",
                            model.per_second, to_text(model.jitter), to_text(model.pause),
                            model.stray_errors);
}

}  // namespace eleventh::loadgen::simulation
