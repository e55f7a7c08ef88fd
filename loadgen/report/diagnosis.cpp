#include <fmt/format.h>

#include <algorithm>

#include "loadgen/report/pages.h"

namespace eleventh::loadgen {
namespace {

// Whether the database shows about one more connection for each user.
bool database_fills(const StallResult& result) {
  int grown = 0;
  for (const SessionGroup& group : result.database.value_or(DatabaseEvidence{}).groups) {
    grown += group.loaded - group.before;
  }
  return grown > 0 && grown >= *result.cap * 3 / 4;
}

std::string usual_suspect(int cap) {
  switch (cap) {
    case 5:
      return " 5 is the default pool size of Rails and Sequelize.";
    case 10:
      return " 10 is the default pool size of HikariCP, node-postgres and knex.";
    case 15:
      return " 15 is SQLAlchemy's default: 5, plus an overflow of 10.";
    case 40:
      return " 40 is the default size of the thread pool behind FastAPI's sync routes.";
    case 200:
      return " 200 is Tomcat's default number of threads.";
    default:
      return "";
  }
}

Diagnosis diagnose_leak(const StallResult& result) {
  const bool aborts = result.mode == Mode::kAbort;
  if (result.recovers == true) {
    return {fmt::format("Each {} request keeps its slot for a while; the slots do come back.",
                        aborts ? "cancelled" : "finished"),
            "Free the slot when the request ends or its client leaves, not at a later write or timeout."};
  }
  if (aborts) {
    return {"Each cancelled request loses a slot, or the server takes longer than --recovery to notice.",
            "Release the cursor or connection when the client leaves too: on close, not only on finish."};
  }
  return {
      fmt::format("Each {} request loses a slot.", result.baseline->status >= 400 ? "failed" : "finished"),
      "Release it on every path: in finally, defer, with or try-with-resources."};
}

Diagnosis diagnose_holding(const StallResult& result) {
  const bool slow = result.mode == Mode::kSlowRead;
  const std::string_view holder = slow ? "slow download" : "open request";
  std::string give_back =
      "End the transaction before streaming, and borrow a connection for each event. A larger pool only "
      "moves the limit.";
  if (slow) {
    give_back = "Read in pages and give the connection back between them, or spool to a file and send that.";
  } else if (result.baseline->milestone == Milestone::kCompletion ||
             result.baseline->milestone == Milestone::kNone) {
    give_back = "Give the slot back before the request waits. If it is busy all that time, enlarge the pool.";
  }
  if (database_fills(result)) {
    return {fmt::format("Each {} keeps a database connection, and the pool has {}.", holder, *result.cap),
            give_back};
  }
  if (result.control && !result.control->answered) {
    return {fmt::format("The whole server is full: each {} takes a worker or a connection, or waiters do.{}",
                        holder, usual_suspect(*result.cap)),
            "Serve long requests on virtual threads or asynchronously, or raise the worker limit."};
  }
  if (result.verdict == Verdict::kRejects && result.blocked->waited < 100ms + result.baseline->took) {
    return {
        "The refusal is immediate, so this is a set limit: in a proxy, a bulkhead or a pool with no queue.",
        "If it is meant, keep it so with --expect-cap. If not, raise it."};
  }
  return {
      fmt::format("Each {} probably keeps a slot of a pool, such as a database connection{}.{}", holder,
                  result.control ? "" : ", or a worker (--control tells which)", usual_suspect(*result.cap)),
      give_back};
}

}  // namespace

Diagnosis diagnose(const StallResult& result) {
  if (!result.cap || !result.blocked || !result.baseline) {
    return {};
  }
  const bool holding = is_holding(result.mode);
  if (result.blocked->trace.status == 429 && !(holding && result.release && result.release->after < 1s &&
                                               result.release->after && result.recovers == true)) {
    return {"HTTP 429 that leaving does not cure points to a rate limit or quota, not to a pool.",
            "Exempt the test's address, or give each user a token with {{value}}."};
  }
  if (result.mode == Mode::kBurst) {
    if (result.verdict == Verdict::kRejects && result.blocked->waited < 100ms + result.baseline->took) {
      return diagnose_holding(result);
    }
    Diagnosis nested{
        result.verdict == Verdict::kStall
            ? "Probably a deadlock: each request holds one slot of a pool while it waits for a second."
            : "Requests time out waiting for a pool: it is too small, or each holds one slot and wants two.",
        "Use one connection for each request; look for a nested transaction or a query inside another."};
    if (result.recovers == false) {
      nested.cause += " A leak looks the same here; --mode repeat on a fresh instance finds only the leak.";
    }
    return nested;
  }
  if (!holding) {
    return diagnose_leak(result);
  }
  Diagnosis diagnosis = diagnose_holding(result);
  if (result.recovers == false) {
    diagnosis.cause +=
        " Slots also stay taken after users leave: they leak, or the server takes longer than --recovery "
        "to notice.";
    diagnosis.fix += " Release on disconnect too, and send heartbeats so that a departure is noticed.";
  }
  return diagnosis;
}

}  // namespace eleventh::loadgen
