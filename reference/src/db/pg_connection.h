#pragma once

#include "db/convoy.h"
#include "db/session_sql.h"
#include "db/statement_cache.h"

namespace eleventh::detail {

// What the connections of one pool tell each other, and count together.
struct SharedByConnections {
  std::atomic<uint64_t> schema_epoch = 0;
  std::atomic<uint64_t> server_epoch = 0;  // Goes up when the server turns out to have changed its role.
  std::atomic<uint64_t> fresh_statements = 0;
  std::atomic<uint64_t> cached_statements = 0;
  std::atomic<uint64_t> convoys = 0;
  std::atomic<uint64_t> convoy_riders = 0;
};

// A connection on which a statement does what it would on a new one. For one thread at a time. Whatever talks
// to the server parks, and is a cancellation point.
class PgConnection {
 public:
  PgConnection(const PoolOptions& options, Borrowers borrowers, SharedByConnections& shared);

  // Outside a transaction.
  Result query_alone(std::string_view sql, Parameters parameters);
  void script_alone(std::string_view sql);
  // BEGIN travels with the first statement, unless announce_transaction() sends it before.
  void begin();
  // Never parks.
  bool may_travel(const Rider& rider);
  // Answers each rider, all of whose statements are the same one that may travel. Not a cancellation point.
  void run_convoy(std::span<Rider* const> riders) noexcept;

  // Inside one.
  void announce_transaction();
  Result query(std::string_view sql, Parameters parameters);
  Result query_unprepared(std::string_view sql, Parameters parameters);
  // Returns the last statement's result.
  Result script(const std::string& sql);
  // As a transaction's only statement, whose rows then come from wire().receive_row(). False, with the
  // statement unsent, if a timeout on the server or in a pooler could count the time that the reader takes.
  bool try_stream(std::string_view sql, Parameters parameters);
  void commit();
  bool in_transaction() const { return begin_is_unsent_ || wire_.in_transaction(); }
  bool transaction_failed() const { return !begin_is_unsent_ && wire_.transaction_failed(); }

  // After each borrower: rolls back what is open and resets the session. False if it must be closed instead.
  // Not a cancellation point.
  bool make_ready_for_reuse() noexcept;
  // Whether it has reached its lifetime, or leads to a server whose role has changed.
  bool is_outdated(Deadline now) const;
  PgWire& wire() { return wire_; }

 private:
  Result run_trusted(const CachedStatement& statement, Parameters parameters);
  std::optional<Result> try_cached_alone(CachedStatement& statement, Parameters parameters);
  std::optional<Result> try_cached_in_transaction(CachedStatement& statement, Parameters parameters);
  std::optional<Result> try_cached_first(CachedStatement& statement, Parameters parameters);
  Result cached_result(CachedStatement& statement, Replies replies);
  Result run_fresh_alone(std::string_view sql, Parameters parameters);
  void send_opening();
  void send_begin();
  Result round_trip();
  void note_fresh(std::string_view sql);
  Replies receive_and_reset();
  Result last_result(Replies replies);

  SharedByConnections& shared_;
  const uint64_t server_epoch_;
  const Deadline opened_at_ = Clock::now();
  const Deadline retires_at_;
  PgWire wire_;
  const SessionSql session_;
  const bool opened_read_only_;
  StatementCache cache_;
  bool begin_is_unsent_ = false;
  bool needs_reset_ = false;
  bool needs_deallocate_ = false;
  bool write_was_refused_ = false;
  uint64_t transactions_ = 0;
  // A statement that has not been vetted may have changed what names mean, for the rest of its transaction.
  bool transaction_may_use_cache_ = false;
};

}  // namespace eleventh::detail
