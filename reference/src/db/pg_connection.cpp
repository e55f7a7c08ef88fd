#include "db/pg_connection.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "db/session_state.h"
#include "eleventh/threads/this_thread.h"

namespace eleventh::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kReadOnlyTransaction = "25006";

// Up to a tenth early, so that connections that were opened together do not all close together.
Deadline end_of_life(Duration max_lifetime) {
  if (max_lifetime == Duration::zero()) return kNever;
  std::random_device source;
  std::uniform_int_distribution<Duration::rep> early(0, max_lifetime.count() / 10);
  return deadline_after(max_lifetime - Duration(early(source)));
}

// A guard that waited for a lock until a timeout or a cancel has failed as its statement would have.
bool guard_says_stale(const Replies& replies, size_t guard_at) {
  if (replies.failed_at() != guard_at) return false;
  const std::string sqlstate = replies.error().sqlstate();
  return sqlstate != "57014" && sqlstate != "55P03" && sqlstate != "40P01";
}

bool controls_transactions(const SqlStatement& statement) {
  return statement.starts_with({"begin", "start", "commit", "end", "rollback", "abort"});
}

}  // namespace

PgConnection::PgConnection(const PoolOptions& options, Borrowers borrowers, SharedByConnections& shared)
    : shared_(shared),
      server_epoch_(shared.server_epoch),
      retires_at_(end_of_life(options.max_lifetime)),
      wire_(options),
      session_(SessionSql::start(wire_, options)),
      opened_read_only_(wire_.server_is_read_only()),
      cache_(wire_, session_.reset_deallocates ? 0 : options.prepared_statements, borrowers,
             shared.schema_epoch) {}

Result PgConnection::query_alone(std::string_view sql, Parameters parameters) {
  cache_.catch_up();
  CachedStatement* statement = cache_.find(sql, parameters);
  if (statement != nullptr && cache_.trusts_statements()) return run_trusted(*statement, parameters);
  if (statement == nullptr || !statement->inert) refuse_if_only_for_state(split_sql(sql));
  if (statement != nullptr) {
    if (std::optional<Result> result = try_cached_alone(*statement, parameters)) return std::move(*result);
  }
  Result result = run_fresh_alone(sql, parameters);
  cache_.note_fresh_run(sql, parameters);
  return result;
}

Result PgConnection::run_trusted(const CachedStatement& statement, Parameters parameters) {
  wire_.send_prepared(statement.name, parameters);
  wire_.sync();
  Replies replies = wire_.receive();
  if (!replies.ok()) cache_.note_stale();
  ++shared_.cached_statements;
  return last_result(std::move(replies));
}

// Nothing if the server has skipped it.
std::optional<Result> PgConnection::try_cached_alone(CachedStatement& statement, Parameters parameters) {
  const Deadline started = Clock::now();
  wire_.send_describe(statement.guard);
  wire_.send_prepared(statement.name, parameters);
  Replies replies;
  if (statement.inert) {
    wire_.sync();
    replies = wire_.receive();
    statement.speed.note_trip(1, started, Clock::now());
  } else {
    replies = receive_and_reset();
  }
  if (guard_says_stale(replies, 0)) {
    cache_.note_stale();
    return std::nullopt;
  }
  ++shared_.cached_statements;
  return last_result(std::move(replies));
}

Result PgConnection::run_fresh_alone(std::string_view sql, Parameters parameters) {
  send_opening();
  wire_.send(std::string(sql).c_str(), parameters);
  note_fresh(sql);
  return last_result(receive_and_reset());
}

void PgConnection::script_alone(std::string_view sql) {
  const std::vector<SqlStatement> statements = split_sql(sql);
  refuse_if_only_for_state(statements);
  if (statements.size() <= 1) {
    run_fresh_alone(sql, {});
  } else if (!session_.behind_pooler) {
    script(std::string(sql));
  } else if (std::ranges::any_of(statements, controls_transactions)) {
    script(fmt::format("{};{}\n;{}", fmt::join(session_.opening, ";"), sql, fmt::join(session_.reset, ";")));
  } else {
    begin();
    script(std::string(sql));
    commit();
  }
}

void PgConnection::begin() {
  cache_.catch_up();
  begin_is_unsent_ = true;
  ++transactions_;
  transaction_may_use_cache_ = !cache_.trusts_statements();
}

void PgConnection::announce_transaction() {
  if (!begin_is_unsent_) return;
  send_begin();
  round_trip();
}

Result PgConnection::query(std::string_view sql, Parameters parameters) {
  CachedStatement* statement = cache_.find(sql, parameters);
  if (statement != nullptr && transaction_may_use_cache_ && !transaction_failed()) {
    if (!statement->inert) needs_reset_ = true;
    std::optional<Result> result = begin_is_unsent_ ? try_cached_first(*statement, parameters)
                                                    : try_cached_in_transaction(*statement, parameters);
    if (result) return std::move(*result);
  }
  refuse_if_ends_transaction(split_sql(sql));
  const bool counts = transaction_may_use_cache_;
  Result result = query_unprepared(sql, parameters);
  if (counts) cache_.note_fresh_run(sql, parameters);
  return result;
}

// BEGIN takes over the locks of the guard before it, and is skipped if that fails.
std::optional<Result> PgConnection::try_cached_first(CachedStatement& statement, Parameters parameters) {
  wire_.send_describe(statement.guard);
  send_begin();
  wire_.send_prepared(statement.name, parameters);
  wire_.sync();
  Replies replies = wire_.receive();
  if (!guard_says_stale(replies, 0)) return cached_result(statement, std::move(replies));
  cache_.note_stale();
  begin_is_unsent_ = true;
  return std::nullopt;
}

// The savepoint lets the transaction survive a guard that fails. The statement itself runs outside it.
std::optional<Result> PgConnection::try_cached_in_transaction(CachedStatement& statement,
                                                              Parameters parameters) {
  const bool needs_guard = statement.guarded_in_transaction != transactions_;
  if (needs_guard) {
    wire_.send("savepoint eleventh_guard");
    wire_.send_describe(statement.guard);
    wire_.send("release eleventh_guard");
  }
  wire_.send_prepared(statement.name, parameters);
  wire_.sync();
  Replies replies = wire_.receive();
  if (!needs_guard || !guard_says_stale(replies, 1)) return cached_result(statement, std::move(replies));
  cache_.note_stale();
  script("rollback to eleventh_guard; release eleventh_guard");
  return std::nullopt;
}

Result PgConnection::cached_result(CachedStatement& statement, Replies replies) {
  statement.guarded_in_transaction = transactions_;
  ++shared_.cached_statements;
  return last_result(std::move(replies));
}

Result PgConnection::query_unprepared(std::string_view sql, Parameters parameters) {
  if (begin_is_unsent_) send_begin();
  wire_.send(std::string(sql).c_str(), parameters);
  note_fresh(sql);
  return round_trip();
}

Result PgConnection::script(const std::string& sql) {
  announce_transaction();
  wire_.send_script(sql);
  note_fresh(sql);
  return last_result(wire_.receive());
}

bool PgConnection::try_stream(std::string_view sql, Parameters parameters) {
  if (session_.behind_pooler) return false;
  send_begin();
  wire_.send("show statement_timeout");
  if (round_trip().one().get<std::string_view>(0) != "0") return false;
  wire_.send_streamed(std::string(sql).c_str(), parameters);
  note_fresh(sql);
  return true;
}

void PgConnection::commit() {
  if (std::exchange(begin_is_unsent_, false)) return;
  if (needs_reset_ && (needs_deallocate_ || session_.commit_and_reset.empty())) {
    wire_.send("commit");
    last_result(receive_and_reset());
    return;
  }
  wire_.send_script(needs_reset_ ? session_.commit_and_reset : "commit");
  const Replies replies = wire_.receive();
  if (replies.ok()) needs_reset_ = false;
  if (replies.failed_at() == 0) throw replies.error();
}

void PgConnection::send_begin() {
  send_opening();
  wire_.send("begin");
  begin_is_unsent_ = false;
}

Result PgConnection::round_trip() {
  wire_.sync();
  return last_result(wire_.receive());
}

void PgConnection::send_opening() {
  for (const std::string& statement : session_.opening) wire_.send(statement.c_str());
  if (!session_.opening.empty()) needs_reset_ = true;
}

void PgConnection::note_fresh(std::string_view sql) {
  ++shared_.fresh_statements;
  needs_reset_ = true;
  transaction_may_use_cache_ = false;
  if (!session_.reset_deallocates && mentions_prepare(sql)) needs_deallocate_ = true;
}

// The reset has a sync of its own, so it runs after the commit, and also if the commands before it fail.
Replies PgConnection::receive_and_reset() {
  needs_reset_ = true;
  if (session_.behind_pooler) wire_.cork(true);
  wire_.sync();
  if (needs_deallocate_) wire_.send("deallocate all");
  for (const std::string& statement : session_.reset) wire_.send(statement.c_str());
  wire_.sync();
  if (session_.behind_pooler) wire_.cork(false);

  Replies replies = wire_.receive();
  // From here on the borrower has its answer, whatever becomes of the connection.
  const CancelShield shield;
  try {
    needs_reset_ = !wire_.receive().ok() || wire_.in_transaction();
  } catch (const DatabaseError&) {
    wire_.mark_broken();
  }
  return replies;
}

Result PgConnection::last_result(Replies replies) {
  if (!replies.ok() && replies.error().sqlstate() == kReadOnlyTransaction) write_was_refused_ = true;
  replies.check();
  return replies.take_last();
}

bool PgConnection::make_ready_for_reuse() noexcept {
  begin_is_unsent_ = false;
  if (!wire_.broken() && (needs_reset_ || wire_.in_transaction())) {
    const CancelShield shield;
    try {
      wire_.send(wire_.in_transaction() ? "rollback" : "");
      receive_and_reset();
    } catch (const std::exception&) {
      // Closing the connection rolls back too.
    }
  }
  if (wire_.broken() || needs_reset_) return false;
  if (std::exchange(needs_deallocate_, false)) cache_.forget_all();

  // A name may have come to lead to a new primary, also for a connection that has only known a standby.
  const bool read_only = wire_.server_is_read_only();
  const bool wants_primary =
      std::exchange(write_was_refused_, false) && read_only && Clock::now() > opened_at_ + 1s;
  if (read_only != opened_read_only_ || wants_primary) {
    uint64_t own_epoch = server_epoch_;
    shared_.server_epoch.compare_exchange_strong(own_epoch, own_epoch + 1);
    return false;
  }
  return !wire_.has_huge_buffers();
}

bool PgConnection::is_outdated(Deadline now) const {
  return now >= retires_at_ || server_epoch_ != shared_.server_epoch.load(std::memory_order_relaxed);
}

}  // namespace eleventh::detail
