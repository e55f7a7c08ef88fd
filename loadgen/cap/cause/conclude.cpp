#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>

#include "loadgen/base/text.h"
#include "loadgen/cap/cause/cause.h"
#include "loadgen/cap/cause/locate.h"

namespace eleventh::loadgen::cap {
namespace {

// Any framework spends up to this much CPU on a request or an event. Past it, the service itself is
// computing.
constexpr Duration kOrdinaryWork = 3ms;
// One transaction or connection may be a background job's.
constexpr int kFewestHeld = 2;

constexpr const char* kMachineTooBusy =
    "users were slowed down, but other programs kept the service waiting for a core, which looks the same as "
    "a "
    "cap. Try again on a quieter machine, or with a lower --max";

bool mentions(const std::string& text, std::initializer_list<std::string_view> words) {
  const std::string lower = to_lower(text);
  return std::ranges::any_of(words, [&](std::string_view word) { return lower.contains(word); });
}

Resource resource_of_gauge(const std::string& series) {
  const std::string name = series.substr(0, series.find('{'));
  if (name.starts_with("process_") || mentions(name, {"wait", "pending", "queue", "idle"})) {
    return Resource::kUnknown;
  }
  if (mentions(name, {"thread", "worker", "executor"})) {
    return Resource::kWorkers;
  }
  return mentions(name, {"pool", "hikari", "jdbc", "db_", "sql", "upstream", "client_conn"})
             ? Resource::kPool
             : Resource::kUnknown;
}

void add_gauges(const Conclusion& conclusion, Limit& limit) {
  for (const GaugeGrowth& gauge : conclusion.gauges) {
    const Resource resource = resource_of_gauge(gauge.series);
    if (limit.resource == Resource::kUnknown && resource != Resource::kUnknown) {
      limit.resource = resource;
      limit.size = static_cast<int>(gauge.loaded);
      limit.database = resource == Resource::kPool &&
                       mentions(gauge.series, {"hikari", "jdbc", "db_", "sql", "pg_", "database"});
      limit.evidence = {fmt::format("the gauge {} rose from {:g} and stopped at {:g}", gauge.series,
                                    gauge.before, gauge.loaded)};
    }
  }
}

void add_database(const DatabaseGrowth& database, const Range& cap, Limit& limit) {
  const auto full =
      std::ranges::find_if(database.pools, [](const PoolerPool& pool) { return pool.clients_waiting > 0; });
  if (full != database.pools.end() &&
      (limit.resource == Resource::kUnknown || limit.resource == Resource::kPool)) {
    if (!is_pooler(limit.program)) {
      limit = {.resource = Resource::kPool,
               .program = "pgbouncer",
               .database = true,
               .size = full->servers_active};
    }
    limit.evidence.push_back(
        fmt::format("PgBouncer's pool \"{}\" has {} server connections in use, and {} clients waiting",
                    full->database, full->servers_active, full->clients_waiting));
    return;
  }
  // Where a pool was seen to run out, the database only says what its connections are doing.
  if (cap.holds(database.grown()) && limit.resource == Resource::kUnknown) {
    limit.resource = Resource::kPool;
    limit.database = true;
    limit.size = database.grown();
    limit.pool = Outflow{.peer = "PostgreSQL", .port = database.port, .open = database.grown()};
    limit.evidence = {
        fmt::format("{} of the database's connections were taken up with the users", database.grown())};
  }
}

// What the experiment itself has shown needs no other evidence.
void add_experiment(const Verdict& verdict, Limit& limit) {
  const auto name = [&](Resource resource, const char* evidence) {
    const bool seen_too = limit.resource == resource;
    limit = {.resource = resource,
             .program = limit.program,
             .hop = limit.hop,
             .evidence = seen_too ? limit.evidence : std::vector<std::string>{}};
    limit.evidence.emplace_back(evidence);
  };
  if (verdict.pattern == Pattern::kRate) {
    name(Resource::kRate, verdict.per_second
                              ? "time lets more users in although nobody has left"
                              : "the refusal is HTTP 429, and it does not end when users leave");
  } else if (verdict.owner == Owner::kConnection) {
    name(Resource::kConnection,
         "a user on a second HTTP/2 connection is served while those on the first wait");
  } else if (verdict.owner == Owner::kCredential) {
    name(Resource::kSession, "a user without that credential is served while those who share it wait");
  }
}

void withdraw(Verdict& verdict, std::string reason) {
  verdict = {.reason = std::move(reason),
             .doubt = verdict.doubt,
             .estimate = verdict.estimate,
             .aftermath = verdict.aftermath};
}

// Returns false if the full CPU is no finding, and leaves the verdict that follows from that.
bool add_cpu(const Record& record, Conclusion& conclusion, Limit& limit) {
  Verdict& verdict = conclusion.verdict;
  const Estimate estimate = *verdict.estimate;
  const CpuUse& cpu = estimate.plateau.cpu;
  const Duration work = from_seconds(cpu.full_cores / estimate.plateau.per_second());
  const bool ordinary = work <= kOrdinaryWork;
  // A count that stops at the cap is the better witness, but for workers: a full CPU keeps them all busy.
  if (ordinary && limit.resource != Resource::kUnknown && limit.resource != Resource::kWorkers &&
      limit.size >= range_of_cap(verdict).least) {
    return true;
  }
  if (ordinary && estimate.bearable_wait && record.plan.mode != Mode::kSweep) {
    verdict = {.finding = Finding::kNoLimit, .reached = record.plan.max, .aftermath = verdict.aftermath};
    verdict.notes.push_back(fmt::format(
        "{} used all the CPU that it could get, at {:.0f} deliveries a second, so with {} users each took up "
        "to {} and not {}. "
        "That is within the patience. A pool that is borrowed briefly and has more than {:.0f} slots would "
        "not show.",
        cpu.full_program.empty() ? "This generator" : cpu.full_program, estimate.plateau.per_second(),
        record.plan.max, to_text(*estimate.bearable_wait), to_text(estimate.alone), estimate.served));
    return false;
  }
  if (cpu.full_program.empty() || (ordinary && cpu.generator_full())) {
    withdraw(verdict, fmt::format("the generator's CPU was the limit, at {:.0f} a second",
                                  estimate.plateau.per_second()));
    return false;
  }
  if (ordinary && cpu.starved && record.plan.mode != Mode::kSweep) {
    withdraw(verdict, kMachineTooBusy);
    return false;
  }
  const auto hop = std::ranges::find(conclusion.route, cpu.full_program, &Hop::name);
  limit = {.resource = Resource::kCpu,
           .program = cpu.full_program,
           .hop = hop == conclusion.route.end() ? std::nullopt
                                                : std::optional<std::size_t>(hop - conclusion.route.begin()),
           .evidence = {fmt::format("{} used {:.2f} cores and was never idle: {} for each delivery",
                                    cpu.full_program, cpu.full_cores, to_text(work))}};
  return true;
}

// A count of the resource is exact, where timing or a step between bursts is not.
void adopt_count(const Limit& limit, Verdict& verdict) {
  if (!limit.size || (limit.resource != Resource::kPool && limit.resource != Resource::kProxy &&
                      limit.resource != Resource::kWorkers)) {
    return;
  }
  const bool starved =
      verdict.estimate && verdict.estimate->plateau.cpu.is_full() && *limit.size > *verdict.cap;
  if ((verdict.estimate || !verdict.doubt.empty()) && (starved || range_of_cap(verdict).holds(*limit.size))) {
    verdict.cap = verdict.reached = *limit.size;
  } else if (verdict.pattern == Pattern::kBurst && *limit.size > 1 && limit.resource == Resource::kPool) {
    verdict.cap = verdict.reached = *limit.size - 1;
  }
}

// A service that stopped for good during bursts lost its slots one by one if it had as many as it served
// requests.
void tell_leak_from_deadlock(const Route& route, Verdict& verdict) {
  if (!verdict.failed_size || verdict.recovers != false) {
    return;
  }
  Verdict leak = verdict;
  leak.pattern = Pattern::kLeak;
  leak.cap = leak.reached = verdict.completed;
  Verdict deadlock = verdict;
  deadlock.pattern = Pattern::kBurst;
  deadlock.cap = deadlock.reached =
      verdict.pattern == Pattern::kBurst ? *verdict.cap : *verdict.failed_size - 1;
  leak.or_leak_after = deadlock.or_leak_after = std::nullopt;
  if (locate_limit(route, leak).pool) {
    verdict = leak;
  } else if (*deadlock.cap > 0 && locate_limit(route, deadlock).pool) {
    verdict = deadlock;
  }
}

// A quiet stream hides that its user waits. The slots that the others hold meanwhile do not.
std::string doubt_about_quiet_pass(const Record& record, const Conclusion& conclusion,
                                   const Evidence& evidence) {
  const auto doubt = [&](int held, const std::string& what) {
    return fmt::format(
        "all {} users were answered, but only {} {} for them. If each keeps one, that is the cap, and the "
        "rest wait unseen; give --probe to be sure",
        conclusion.users, held, what);
  };
  if (record.plan.has_probe || record.baseline->shape != Shape::kStream) {
    return "";
  }
  if (const int held = conclusion.database ? conclusion.database->grown("idle in transaction") : 0;
      held >= kFewestHeld && held < conclusion.users) {
    return doubt(held, "transactions stay open");
  }
  const Route after = evidence.after ? trace_route(evidence, *evidence.after) : Route{};
  for (const Hop& hop : after.empty() ? Route{} : conclusion.route) {
    for (const Outflow& outflow : hop.outflows) {
      const int held = outflow.open - outflow.before;
      const bool outlasts_users = std::ranges::any_of(after, [&](const Hop& later) {
        return std::ranges::any_of(later.outflows, [&](const Outflow& kept) {
          return kept.peer == outflow.peer && 2 * (kept.open - kept.before) > held;
        });
      });
      if (held >= kFewestHeld && held < hop.arrivals * 9 / 10 && !outlasts_users) {
        return doubt(held, fmt::format("connections from {} to {} stay open", hop.name(), outflow.peer));
      }
    }
  }
  return "";
}

void note_gaps(const Evidence& evidence, Conclusion& conclusion) {
  std::vector<std::string>& notes = conclusion.verdict.notes;
  notes.insert(notes.end(), evidence.loaded->gaps.begin(), evidence.loaded->gaps.end());
  for (const Hop& hop : conclusion.route) {
    if (hop.hidden()) {
      notes.push_back(
          fmt::format("Permissions hide the process that listens on {}, and what it connects to. Run as its "
                      "user, or as root, to see them.",
                      hop.server.address));
    }
  }
}

void name_limit(const Record& record, const Evidence& evidence, Conclusion& conclusion) {
  Verdict& verdict = conclusion.verdict;
  tell_leak_from_deadlock(conclusion.route, verdict);
  const Range cap = range_of_cap(verdict);
  Limit limit = locate_limit(conclusion.route, verdict);
  conclusion.gauges = gauges_that_stop_at(evidence, cap.least, cap.most);
  if (conclusion.database) {
    add_database(*conclusion.database, cap, limit);
  }
  add_gauges(conclusion, limit);
  if (limit.resource == Resource::kUnknown && record.plan.has_control && verdict.control &&
      !verdict.control->answered && conclusion.route.empty() && verdict.pattern == Pattern::kHeld &&
      verdict.finding == Finding::kStall) {
    limit = {.resource = Resource::kWorkers,
             .evidence = {"the control route, which needs no pool, is stuck too"}};
  }
  add_experiment(verdict, limit);
  if (verdict.estimate && verdict.estimate->plateau.cpu.is_full() && verdict.owner == Owner::kService &&
      !add_cpu(record, conclusion, limit)) {
    return;
  }
  const bool more_threads = limit.resource == Resource::kWorkers && limit.hop && !limit.size &&
                            conclusion.route[*limit.hop].workers() > 2 * cap.most;
  const bool nothing_counted = limit.resource == Resource::kUnknown || more_threads ||
                               (limit.resource == Resource::kProxy && !limit.size);
  if (verdict.estimate && verdict.estimate->plateau.cpu.starved && nothing_counted) {
    withdraw(verdict, kMachineTooBusy);
    return;
  }
  if (!verdict.doubt.empty() && nothing_counted && record.plan.mode != Mode::kSweep) {
    withdraw(verdict, verdict.doubt);
    return;
  }
  adopt_count(limit, verdict);
  conclusion.limit = std::move(limit);
  if (evidence.loaded) {
    note_gaps(evidence, conclusion);
  }
}

}  // namespace

Conclusion conclude(const Record& record, Verdict verdict, const Evidence& evidence) {
  Conclusion conclusion{
      .verdict = std::move(verdict), .users = evidence.users, .database = database_growth(evidence)};
  if (evidence.before && evidence.loaded) {
    conclusion.route = trace_route(evidence, *evidence.loaded);
  }
  const bool got_nothing =
      !record.visits.empty() && std::ranges::none_of(record.visits, [](const Visit& visit) {
        return visit.role == Role::kUser && (visit.bytes > 0 || !visit.deliveries.empty() || visit.failure);
      });
  if (auto limit = got_nothing && record.ending != Record::Ending::kInterrupted ? locate_buffering(evidence)
                                                                                : std::nullopt) {
    conclusion.verdict = {.finding = Finding::kStall, .pattern = Pattern::kBuffering, .cap = 0};
    conclusion.limit = std::move(limit);
    conclusion.route = trace_route(evidence, evidence.alone.back());
    conclusion.users = 1;
  } else if (conclusion.verdict.cap) {
    name_limit(record, evidence, conclusion);
  } else if (conclusion.verdict.quiet) {
    if (std::string doubt = doubt_about_quiet_pass(record, conclusion, evidence); !doubt.empty()) {
      conclusion.verdict = {.reason = std::move(doubt), .aftermath = conclusion.verdict.aftermath};
    }
  }
  return conclusion;
}

}  // namespace eleventh::loadgen::cap
