#include "loadgen/cap/cause/locate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "loadgen/base/text.h"

namespace eleventh::loadgen::cap {
namespace {

// Timing is off by the work that is done outside a slot, and by the time that a busy server takes to hand it
// on.
constexpr double kBelowEstimate = 0.85;
constexpr double kAboveEstimate = 1.35;
// A pool may have one connection in so many for other work, and at least one.
constexpr int kSpareEvery = 10;
// A process refuses connections with so few descriptors left: it needs some for each.
constexpr int kLastDescriptors = 2;
// More than the headers of a reply.
constexpr std::uint64_t kBytesOfHeaders = 1024;

class Locator {
 public:
  Locator(const Route& route, const Verdict& verdict)
      : route_(&route), verdict_(&verdict), cap_(range_of_cap(verdict)) {}

  [[nodiscard]] Limit locate() const {
    std::size_t last_reached = 0;
    for (std::size_t index = route_->size(); index-- > 0;) {
      if (!is_reached(index)) {
        continue;
      }
      if (std::optional<Limit> limit = explain(index)) {
        return *limit;
      }
      const Hop& hop = (*route_)[index];
      const bool grew = hop.arrivals - hop.arrivals_before > cap_.least || hop.arrivals <= cap_.most;
      last_reached = grew && !wedged() ? std::max(last_reached, index) : last_reached;
    }
    return explain_weakly(wedged() ? first_application() : last_reached);
  }

 private:
  [[nodiscard]] bool wedged() const {
    return verdict_->pattern == Pattern::kLeak || verdict_->pattern == Pattern::kBurst;
  }
  [[nodiscard]] bool control_stuck() const { return verdict_->control && !verdict_->control->answered; }
  [[nodiscard]] static bool forwards(const Hop& hop) {
    return (is_proxy(hop.server.program) || is_pooler(hop.server.program)) && !hop.outflows.empty();
  }

  [[nodiscard]] std::size_t first_application() const {
    std::size_t index = 0;
    while (forwards((*route_)[index]) && (*route_)[index].outflows.front().hop) {
      index = *(*route_)[index].outflows.front().hop;
    }
    return index;
  }

  // Whether more users get as far as this hop than are served. Those who are refused leave only closed
  // connections.
  [[nodiscard]] bool is_reached(std::size_t index) const {
    const Hop& hop = (*route_)[index];
    if (!hop.parent || wedged() || (hop.arrivals > cap_.most && verdict_->pattern != Pattern::kRate)) {
      return true;
    }
    const Hop& parent = (*route_)[*hop.parent];
    if (verdict_->finding != Finding::kRejects || !is_proxy(parent.server.program) ||
        !is_reached(*hop.parent)) {
      return false;
    }
    const bool signed_by_proxy =
        to_lower(verdict_->blocked->visit.failure->reply).contains(parent.server.program);
    return !signed_by_proxy && (hop.newly_closed > kLastDescriptors || hop.arrivals > cap_.least);
  }

  [[nodiscard]] Limit limit_at(std::size_t index, Resource resource, std::string evidence) const {
    return {.resource = resource,
            .program = (*route_)[index].server.program,
            .hop = index,
            .evidence = {std::move(evidence)}};
  }

  [[nodiscard]] Limit pool_at(std::size_t index, const Outflow& outflow) const {
    const Hop& hop = (*route_)[index];
    Limit limit = limit_at(index, is_proxy(hop.server.program) ? Resource::kProxy : Resource::kPool,
                           fmt::format("{} has {} to {} ({} before), with {} coming in", hop.name(),
                                       count_of(static_cast<unsigned>(outflow.open), "connection"),
                                       outflow.peer, outflow.before, hop.arrivals));
    limit.pool = outflow;
    limit.database = is_database(outflow);
    // Connections that were there before may be for other work.
    limit.size = outflow.open - outflow.before == verdict_->cap && verdict_->pattern == Pattern::kHeld
                     ? *verdict_->cap
                     : outflow.open;
    return limit;
  }

  // A server has one thread besides its workers in each process, and one to spare. One that has more
  // of its own is known by those that only the crowd woke or started.
  [[nodiscard]] bool threads_match(const Hop& hop) const {
    const auto others = static_cast<int>(hop.server.processes.size()) + 1;
    // Waiters for a pool start threads too, so growth alone does not outweigh a pool of the cap's size.
    const bool pool_fits =
        std::ranges::any_of(hop.outflows, [&](const Outflow& outflow) { return cap_.holds(outflow.open); });
    const bool all_taken = control_stuck() || hop.server.queued + hop.server.unread > 0;
    // Whoever got headers from a server with no thread to spare has a thread, and waits for something else.
    if (pool_fits && all_taken && verdict_->blocked && !verdict_->blocked->served_late &&
        verdict_->blocked->reached >= kHeaders && verdict_->pattern == Pattern::kHeld) {
      return false;
    }
    const bool exhausted = all_taken || (!pool_fits && hop.new_threads >= std::max(cap_.least - others, 2));
    const int most = *verdict_->cap + (verdict_->estimate ? *verdict_->cap / kSpareEvery : 0);
    const bool users_account_for_them =
        hop.threads_woken <= most + 1 || (!pool_fits && std::abs(hop.new_threads - *verdict_->cap) <= 1);
    return exhausted && !wedged() && hop.threads_used >= cap_.least && hop.threads_used < hop.arrivals &&
           (hop.threads_used <= most + others || (control_stuck() && users_account_for_them));
  }

  [[nodiscard]] Limit workers_at(std::size_t index) const {
    const Hop& hop = (*route_)[index];
    const Server& server = hop.server;
    std::string seen = fmt::format(
        "{} ran {} in {}, with {} coming in", hop.name(),
        count_of(static_cast<unsigned>(hop.threads_used), "thread"),
        server.processes.size() == 1 ? "one process" : fmt::format("{} processes", server.processes.size()),
        count_of(static_cast<unsigned>(hop.arrivals), "connection"));
    seen += server.queued > 0 ? fmt::format("; {} wait to be accepted", server.queued) : "";
    seen += server.unread > 0 ? fmt::format("; {} wait to be read", server.unread) : "";
    Limit limit = limit_at(index, Resource::kWorkers, seen);
    // Timing includes the waits for a core on the way to a worker, but no more are served than there are
    // workers.
    if (verdict_->estimate && hop.workers() <= *verdict_->cap && cap_.holds(hop.workers())) {
      limit.size = hop.workers();
    }
    if (control_stuck()) {
      limit.evidence.emplace_back("a request for another path is stuck too");
    }
    return limit;
  }

  // What shows by a count that equals the cap, or by the kernel's own word.
  [[nodiscard]] std::optional<Limit> explain(std::size_t index) const {
    const Hop& hop = (*route_)[index];
    const Server& server = hop.server;
    if (server.descriptor_limit > 0 && server.descriptors + kLastDescriptors >= server.descriptor_limit) {
      Limit limit = limit_at(index, Resource::kDescriptors,
                             fmt::format("{} has {} descriptors open, and may have {}", hop.name(),
                                         server.descriptors, server.descriptor_limit));
      limit.size = server.descriptor_limit;
      return limit;
    }
    if (server.locks_session_file) {
      return limit_at(index, Resource::kSession,
                      fmt::format("{} of {}'s workers wait for the lock on a session's file",
                                  server.lock_waiters, hop.name()));
    }
    if (!forwards(hop) && threads_match(hop)) {
      return workers_at(index);
    }
    for (const Outflow& outflow : hop.outflows) {
      const bool fits = cap_.holds(outflow.open) || cap_.holds(outflow.open - outflow.before);
      const bool passes_all_on = verdict_->estimate && verdict_->finding != Finding::kRejects &&
                                 outflow.open + 1 >= hop.arrivals && hop.server.queued == 0;
      if (fits && !passes_all_on &&
          !(wedged() && forwards(hop) && outflow.open + 1 >= hop.arrivals && verdict_->recovers != true)) {
        return pool_at(index, outflow);
      }
    }
    return std::nullopt;
  }

  // A pool that is held for only part of each reply or gap is smaller than the number of users that it
  // serves.
  [[nodiscard]] std::optional<Limit> explain_by_smaller_pool(std::size_t index) const {
    for (const Outflow& outflow : (*route_)[index].outflows) {
      if (outflow.open > cap_.most || (outflow.open < 2 && outflow.open == outflow.before)) {
        continue;
      }
      const Hop* next = outflow.hop ? &(*route_)[*outflow.hop] : nullptr;
      const bool pooled_again =
          next != nullptr && forwards(*next) && next->outflows.front().open + 1 < outflow.open;
      return pooled_again ? pool_at(*outflow.hop, next->outflows.front()) : pool_at(index, outflow);
    }
    return std::nullopt;
  }

  // What is left at the last hop that all users reach.
  [[nodiscard]] Limit explain_weakly(std::size_t index) const {
    const Hop& hop = (*route_)[index];
    if (hop.hidden()) {
      return {.hop = index};
    }
    // Replies that take turns pass through, so a proxy that showed no way on was seen between them.
    if (is_proxy(hop.server.program) && verdict_->estimate && hop.outflows.empty()) {
      return {};
    }
    if (is_proxy(hop.server.program)) {
      return limit_at(index, Resource::kProxy, fmt::format("users get no further than {}", hop.name()));
    }
    // Fewer threads than are served at once are an event loop, which is late for everybody when it lacks CPU.
    const bool event_loop = verdict_->estimate && hop.threads_used < cap_.least;
    if ((control_stuck() || hop.server.queued > 0) && !event_loop) {
      return wedged() ? Limit{.program = hop.server.program, .hop = index} : workers_at(index);
    }
    if (const std::optional<Limit> limit =
            verdict_->estimate ? explain_by_smaller_pool(index) : std::nullopt) {
      return *limit;
    }
    return limit_at(
        index, Resource::kUnknown,
        fmt::format(
            "users get as far as {}, but none of its counts of connections or threads stops at the cap",
            hop.name()));
  }

  const Route* route_;
  const Verdict* verdict_;
  Range cap_;
};

}  // namespace

Range range_of_cap(const Verdict& verdict) {
  const int cap = *verdict.cap;
  if (verdict.estimate) {
    const double served = verdict.estimate->served;
    const double chance = 1 + (3 * verdict.estimate->error);
    return {std::min(static_cast<int>(std::ceil(served * kBelowEstimate / chance)), cap),
            std::max(static_cast<int>(served * kAboveEstimate * chance), cap)};
  }
  // A deadlock takes as many requests as there are slots, or with luck a few more.
  if (verdict.pattern == Pattern::kBurst) {
    return {verdict.recovers == false ? 2 : (cap / 2) + 1, *verdict.failed_size};
  }
  if (!verdict.doubt.empty()) {
    return {cap, static_cast<int>(std::ceil(cap * kAboveEstimate))};
  }
  return {cap, cap + std::max(cap / kSpareEvery, 1)};
}

Limit locate_limit(const Route& route, const Verdict& verdict) {
  return route.empty() ? Limit{} : Locator(route, verdict).locate();
}

// A proxy passes on whatever it gets. Any other program may be waiting for news, so it buffers only if data
// keeps coming that it did not ask for again.
std::optional<Limit> locate_buffering(const Evidence& evidence) {
  if (!evidence.before || evidence.alone.size() < 2) {
    return std::nullopt;
  }
  const Route early = trace_route(evidence, evidence.alone.front());
  const Route late = trace_route(evidence, evidence.alone.back());
  for (std::size_t index = std::min(early.size(), late.size()); index-- > 0;) {
    const Hop& hop = late[index];
    if (hop.outflows.empty() || early[index].outflows.empty() ||
        hop.server.bytes_sent != early[index].server.bytes_sent) {
      continue;
    }
    const Outflow& now = hop.outflows.front();
    const Outflow& then = early[index].outflows.front();
    const bool keeps_coming = now.bytes_received > then.bytes_received && now.bytes_sent == then.bytes_sent &&
                              hop.server.bytes_sent < kBytesOfHeaders;
    const bool held_by_proxy =
        is_proxy(hop.server.program) && now.bytes_received > 0 && hop.server.bytes_sent == 0;
    if (now.open > now.before && (keeps_coming || held_by_proxy)) {
      return Limit{.resource = Resource::kBuffering,
                   .program = hop.server.program,
                   .hop = index,
                   .evidence = {fmt::format("{} received {} bytes from {}, and sent the user {}", hop.name(),
                                            now.bytes_received, now.peer,
                                            hop.server.bytes_sent == 0 ? "none" : "only headers")}};
    }
  }
  return std::nullopt;
}

}  // namespace eleventh::loadgen::cap
