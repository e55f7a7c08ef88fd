#include <fmt/format.h>

#include "loadgen/cap/cause/cause.h"

namespace eleventh::loadgen::cap {
namespace {

constexpr const char* kOnlyMoves = " A larger pool only moves the limit.";

std::string who(const Limit& limit) { return limit.program.empty() ? "the service" : limit.program; }

// "a database connection", "a connection to redis-server", "a slot of a pool".
std::string slot_of(const Limit& limit) {
  if (limit.database) {
    return "a database connection";
  }
  return limit.pool ? "a connection to " + limit.pool->peer : "a slot of a pool";
}

std::string pool_of(const Limit& limit) {
  const std::string owner = limit.program.empty() ? "the pool" : limit.program + "'s pool";
  return limit.size ? fmt::format("{} has {}", owner, *limit.size) : owner + " is full";
}

Advice advise_on_leak(const Record& record, const Verdict& verdict, const Limit& limit) {
  const bool aborts = record.plan.mode == Mode::kAbort;
  const std::string slot = limit.resource == Resource::kPool ? slot_of(limit) : "a slot";
  const std::string pool = limit.resource == Resource::kPool ? ", and " + pool_of(limit) : "";
  if (verdict.recovers == true) {
    return {fmt::format("Each {} request keeps {} for a while{}. The slots do come back.",
                        aborts ? "cancelled" : "finished", slot, pool),
            "Free the slot when the request ends or its client leaves, not at a later write or timeout."};
  }
  if (aborts) {
    return {fmt::format(
                "Each cancelled request loses {}{}; or the server takes longer than --recovery to notice.",
                slot, pool),
            "Release it when the client leaves too: on close, not only on finish."};
  }
  return {fmt::format("Each {} request loses {}{}.", record.baseline->status >= 400 ? "failed" : "finished",
                      slot, pool),
          "Release it on every path: in finally, defer, with or try-with-resources."};
}

Advice advise_on_deadlock(const Verdict& verdict, const Limit& limit) {
  if (limit.resource != Resource::kPool) {
    return {
        fmt::format(
            "Probably a deadlock: each request holds one slot of something while it waits for a second.{}",
            verdict.or_leak_after
                ? fmt::format(" A leak that stops it after {} requests would look the same; --mode repeat on "
                              "a fresh instance finds only the leak.",
                              *verdict.or_leak_after)
                : ""),
        "Look for a request that takes a pool, a lock or a worker twice, such as a call to the service "
        "itself."};
  }
  return {fmt::format("A deadlock: each request holds {} while it waits for a second, and {}.",
                      slot_of(limit), pool_of(limit)),
          std::string("Use one connection for each request; look for a nested transaction, or a call made "
                      "inside another.") +
              kOnlyMoves};
}

std::string fix_for_held_pool(const Record& record, const Limit& limit) {
  const Shape shape = record.baseline->shape;
  if (shape == Shape::kDownload) {
    return "Read in pages and give the connection back between them, or spool to a file and send that.";
  }
  if (shape == Shape::kSilence || shape == Shape::kQuickReply) {
    return std::string("Give the connection back before the request waits.") + kOnlyMoves;
  }
  if (limit.database) {
    return std::string(
               "End the transaction and give the connection back before streaming. Borrow one briefly for "
               "each "
               "event, or let all users share one query or listener.") +
           kOnlyMoves;
  }
  return "If each user needs a connection of their own, raise the client's limit to the users that you "
         "expect, and "
         "give its queue a timeout. If they all get the same data, share one connection among them.";
}

Advice advise_on_pool(const Record& record, const Verdict& verdict, const Limit& limit) {
  const std::string pooler_fix =
      is_pooler(limit.program)
          ? fmt::format(" The pool that is full is {}'s, so the application's own size does not matter.",
                        limit.program)
          : "";
  if (verdict.pattern == Pattern::kHeld) {
    return {fmt::format("Each {} keeps {}, and {}.",
                        record.baseline->shape == Shape::kDownload ? "slow download" : "open request",
                        slot_of(limit), pool_of(limit)),
            fix_for_held_pool(record, limit) + pooler_fix};
  }
  if (record.baseline->whole_reply()) {
    return {fmt::format("Each request needs {} while it runs, and {}.", slot_of(limit), pool_of(limit)),
            "Hold it for less of the request, and not while waiting for anything else. If it is busy all "
            "that time, enlarge the pool." +
                pooler_fix};
  }
  return {
      fmt::format("Each event borrows {}, and {}. The streams take turns.", slot_of(limit), pool_of(limit)),
      "Fetch once for all users and fan the result out, or make each fetch shorter or rarer." +
          (kOnlyMoves + pooler_fix)};
}

Advice advise_on_workers(const Verdict& verdict, const Limit& limit) {
  if (verdict.cap == 1) {
    return {fmt::format("Only one request at a time runs in {}: it has one worker, or a blocking call holds "
                        "up its event loop.",
                        who(limit)),
            "Use the asynchronous form of that call, or move it to a thread; or start more workers."};
  }
  return {fmt::format("Each request takes one of the threads or processes of {} for as long as it lasts, and "
                      "all are taken.",
                      who(limit)),
          "Serve long requests asynchronously or on lightweight threads, or raise the number of workers."};
}

Advice advise_on_proxy(const Limit& limit) {
  const char* setting = "its limit on connections";
  if (limit.program.starts_with("haproxy")) {
    setting = "maxconn, in the global section, the frontend or the server line";
  } else if (limit.program.starts_with("nginx")) {
    setting = "limit_conn, the upstream's max_conns, or worker_connections";
  }
  return {
      fmt::format("The proxy {} lets no more through. The service behind it was not filled.", limit.program),
      fmt::format("Raise {}. If the limit is meant, keep it so with --expect-cap.", setting)};
}

Advice advise_on_unknown(const Record& record, const Conclusion& conclusion) {
  const Limit& limit = *conclusion.limit;
  if (!limit.program.empty()) {
    return {fmt::format("Unknown. It is inside {}, and is neither its connections nor its threads: a "
                        "semaphore, a lock or a set limit.",
                        limit.program),
            "Look there for a limit of that size. --metrics would show a gauge that stops at it."};
  }
  return {"Unknown: no evidence shows what ran out.",
          fmt::format("To find out, run this on the service's machine as its user (with --pid for a "
                      "container), or give --metrics{}.",
                      record.plan.has_control ? " or --database" : ", --database or --control")};
}

Advice advise_on_resource(const Record& record, const Conclusion& conclusion) {
  const Verdict& verdict = conclusion.verdict;
  const Limit& limit = *conclusion.limit;
  const bool instant_refusal = verdict.finding == Finding::kRejects &&
                               verdict.blocked->waited < record.plan.late(record.baseline->took);
  if (limit.resource == Resource::kPool || limit.resource == Resource::kUnknown) {
    if (verdict.pattern == Pattern::kLeak) {
      return advise_on_leak(record, verdict, limit);
    }
    if (verdict.pattern == Pattern::kBurst && !instant_refusal) {
      return advise_on_deadlock(verdict, limit);
    }
  }
  switch (limit.resource) {
    case Resource::kPool:
      return advise_on_pool(record, verdict, limit);
    case Resource::kWorkers:
      return advise_on_workers(verdict, limit);
    case Resource::kProxy:
      return advise_on_proxy(limit);
    case Resource::kSession:
      return {
          "The limit is on each session or credential, not on the service: other users are served meanwhile.",
          "Release the session's lock before the long part of the request (in PHP, session_write_close). If "
          "the limit "
          "is meant, give each user a credential of their own with --values."};
    case Resource::kConnection:
      return {"The limit is on the streams of one HTTP/2 connection, not on the service.",
              "Raise the server's limit on concurrent streams, or have clients open more connections."};
    case Resource::kRate:
      return {
          "A rate limit or a quota, not a limit on users at once.",
          "To test what is behind it, exempt the test's address, or give each user a token with --values."};
    case Resource::kDescriptors:
      return {fmt::format("The process {} has run out of file descriptors.", who(limit)),
              verdict.pattern == Pattern::kLeak
                  ? "Each request leaves one open: close it on every path."
                  : "Raise its limit: ulimit -n, LimitNOFILE in systemd, or --ulimit nofile in Docker."};
    case Resource::kBuffering:
      return {fmt::format("The reply is sent, but {} keeps it until a buffer is full.", who(limit)),
              limit.program.starts_with("nginx")
                  ? "Set proxy_buffering off for this location, or send the header X-Accel-Buffering: no."
                  : "Pass each piece on as it comes: turn buffering and compression off for this route."};
    case Resource::kCpu:
      return {fmt::format("The CPU of {} is full.", who(limit)),
              "Compute less for each request, or use more cores or processes. A larger pool will not help."};
    case Resource::kUnknown:
      break;
  }
  return advise_on_unknown(record, conclusion);
}

}  // namespace

Advice advise(const Record& record, const Conclusion& conclusion) {
  const Verdict& verdict = conclusion.verdict;
  if (!conclusion.limit) {
    return {};
  }
  if (verdict.aftermath == Aftermath::kCrashed) {
    return {"The service crashed under the load: it no longer accepts connections.",
            "Its log, or the kernel's, says why. Look for an unhandled error, such as a pool's timeout, and "
            "for a lack of memory."};
  }
  Advice advice = advise_on_resource(record, conclusion);
  if (verdict.pattern == Pattern::kHeld && verdict.recovers == false && verdict.owner == Owner::kService) {
    advice.cause +=
        " Slots also stay taken after users leave: they leak, or the server takes longer than --recovery to "
        "notice.";
    advice.fix += " Release on disconnect too, and send heartbeats so that a departure is noticed.";
  }
  return advice;
}

}  // namespace eleventh::loadgen::cap
