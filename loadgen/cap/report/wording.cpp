#include "loadgen/cap/report/wording.h"

#include <fmt/format.h>

#include <array>

#include "loadgen/base/text.h"

namespace eleventh::loadgen::cap {
namespace {

std::string count(int number, std::string_view noun) { return count_of(static_cast<unsigned>(number), noun); }

std::string fate_of(const Verdict& verdict) {
  if (!verdict.blocked || !verdict.blocked->visit.failure) {
    return "waits in silence";
  }
  return fmt::format("is refused after {} ({})", to_text(verdict.blocked->waited),
                     verdict.blocked->visit.failure->reason);
}

// Users who overlap can overtake one another, so the one kept out need not be the next in number.
std::string one_too_many(const Verdict& verdict) {
  if (verdict.blocked && verdict.blocked->visit.role == Role::kProbe) {
    return "then the probe";
  }
  const bool next = verdict.blocked && verdict.blocked->visit.user == *verdict.cap + 1;
  return next ? fmt::format("user {}", *verdict.cap + 1) : "one more";
}

std::string headline_of_limit(const Test& test) {
  const Verdict& verdict = test.verdict();
  const int cap = *verdict.cap;
  constexpr std::array kOwners{"The service", "Each session", "Each HTTP/2 connection"};
  const bool session = test.conclusion.limit->resource == Resource::kSession;
  const char* owner = kOwners.at(static_cast<std::size_t>(session ? Owner::kCredential : verdict.owner));
  const char* about = verdict.estimate && test.conclusion.limit->size != cap ? "about " : "";
  if (verdict.aftermath == Aftermath::kCrashed) {
    return fmt::format("The service crashed, after serving {}{}.",
                       count(cap, verdict.pattern == Pattern::kLeak ? "request" : "user"),
                       verdict.pattern == Pattern::kLeak ? "" : " at once");
  }
  switch (verdict.pattern) {
    case Pattern::kBuffering:
      return "Nobody gets anything: the reply is held in a buffer on its way.";
    case Pattern::kRate:
      return fmt::format(
          "The service limits the rate{}: after {}, the next {}.",
          verdict.per_second ? fmt::format(" to about {:.3g} a second", *verdict.per_second) : "",
          count(cap, "request"), fate_of(verdict));
    case Pattern::kLeak:
      return fmt::format("The service stops after {}; the next {}.",
                         count(cap, test.record.plan.mode == Mode::kAbort ? "cancelled request" : "request"),
                         fate_of(verdict));
    case Pattern::kBurst:
      return fmt::format("The service completes a burst of {}; in a larger one a request {}.", cap,
                         fate_of(verdict));
    case Pattern::kQueue:
      if (verdict.finding == Finding::kSlows) {
        return fmt::format("{} keeps the pace for {}{}; past that, every stream slows down.", owner, about,
                           count(cap, "user"));
      }
      return fmt::format("{} serves {}{} at once; one more {}.", owner, about, count(cap, "request"),
                         verdict.finding == Finding::kRejects ? fate_of(verdict) : "waits its turn");
    default:
      return fmt::format("{} serves {} at once; {} {}.", owner,
                         count(cap, test.record.baseline->shape == Shape::kDownload ? "slow reader" : "user"),
                         one_too_many(verdict), fate_of(verdict));
  }
}

std::string headline_of_pass(const Test& test) {
  const int reached = test.verdict().reached;
  switch (test.record.plan.mode) {
    case Mode::kAbort:
      return fmt::format("No limit found: the service still serves after {}.",
                         count(reached, "cancelled request"));
    case Mode::kRepeat:
      return fmt::format("No limit found: the service still serves after {}.", count(reached, "request"));
    case Mode::kBurst:
      return fmt::format("No limit found: bursts of up to {} completed.", count(reached, "request"));
    default:
      break;
  }
  if (test.record.baseline->shape == Shape::kQuickReply) {
    return fmt::format("No limit found on idle connections: {} stayed open at once.", reached);
  }
  if (test.record.baseline->milestone == kHeaders && test.verdict().quiet) {
    return fmt::format("No limit found: {} got headers and stayed, on a quiet stream.",
                       count(reached, "user"));
  }
  return fmt::format("No limit found: nobody stalled with {} at once.", count(reached, "user"));
}

}  // namespace

std::string_view name_of(Mode mode) {
  constexpr std::array kNames{"hold", "slow-read", "abort", "repeat", "burst", "sweep"};
  return kNames.at(static_cast<std::size_t>(mode));
}

std::string_view name_of(Finding finding) {
  constexpr std::array kNames{"stall", "rejects", "slows", "no_limit", "inconclusive"};
  return kNames.at(static_cast<std::size_t>(finding));
}

std::string_view name_of(Resource resource) {
  constexpr std::array kNames{"pool", "workers",     "proxy",     "session", "connection",
                              "rate", "descriptors", "buffering", "cpu",     "unknown"};
  return kNames.at(static_cast<std::size_t>(resource));
}

std::string_view name_of(Aftermath aftermath) {
  constexpr std::array kNames{"", "serving", "wedged", "crashed"};
  return kNames.at(static_cast<std::size_t>(aftermath));
}

std::string_view name_of(Milestone milestone, const Baseline& baseline) {
  if (milestone < kFirstDelivery) {
    return milestone == kHeaders ? "headers" : "";
  }
  return baseline.whole_reply() ? "completion" : "first data";
}

std::string headline_of(const Test& test) {
  if (test.verdict().finding == Finding::kInconclusive) {
    return fmt::format("No judgement: {}.", test.verdict().reason);
  }
  return test.verdict().cap ? headline_of_limit(test) : headline_of_pass(test);
}

}  // namespace eleventh::loadgen::cap
