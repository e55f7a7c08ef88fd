#pragma once

#include <libpq-fe.h>

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "db/convoy.h"
#include "eleventh/db/pool.h"
#include "threads/descriptor.h"

namespace eleventh::detail {

// The statement was changed or dropped behind our back, and has not run.
inline bool is_stale_statement(const DatabaseError& error) {
  return error.sqlstate() == "0A000" || error.sqlstate() == "26000";
}

// One libpq connection in non-blocking mode, for one thread at a time. After any exception it is either ready
// for the next statement or broken().
class PgConnection {
 public:
  // Throws std::invalid_argument, with a message that repeats nothing of the URL.
  static void check_url(const std::string& url);

  // `schema_epoch` is shared by a pool: when one connection finds a stale statement, all prepare theirs anew.
  PgConnection(const PoolOptions& options, std::atomic<uint64_t>& schema_epoch);

  Result query(std::string_view sql, Parameters parameters);
  Result query_unprepared(const std::string& sql, Parameters parameters);
  // Returns the last statement's result.
  Result script(const std::string& sql);

  // The same in two halves, so that the server works meanwhile. Another statement in between cancels this
  // one.
  void send_ahead(const std::string& sql);
  Result finish();

  // Whether `sql` may travel in a convoy on this connection.
  bool is_quick(std::string_view sql) const;
  // Answers each rider, all of whose statements are the same quick one. Not a cancellation point.
  void run_convoy(std::span<Rider* const> riders) noexcept;

  bool broken() const { return broken_; }
  bool in_transaction() const { return PQtransactionStatus(handle_.get()) != PQTRANS_IDLE; }
  bool transaction_failed() const { return PQtransactionStatus(handle_.get()) != PQTRANS_INTRANS; }
  // Between statements: whether the server has hung up. Never parks.
  bool hung_up();

 private:
  struct Hash {
    using is_transparent = void;
    size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
  };

  struct Prepared {
    std::string name;
    SpeedRecord speed;
  };
  using OwnedResult = std::unique_ptr<PGresult, decltype(&PQclear)>;

  Prepared& prepare(std::string_view sql);
  Result execute(Prepared& statement, Parameters parameters);
  int send_prepared(const std::string& name, Parameters parameters);
  void send_convoy(const std::string& name, std::span<Rider* const> riders);
  Deadline statement_deadline(Deadline start) const;
  template <class Send>
  Result round_trip(const Send& send);
  template <class Send>
  void start(const Send& send);
  void flush(Deadline deadline);
  OwnedResult next_result(Deadline deadline);
  OwnedResult read_results(Deadline deadline);
  OwnedResult read_through_sync(Deadline deadline);
  Result checked(OwnedResult answer);
  std::shared_ptr<Event> request_cancel() noexcept;
  void abandon_statement() noexcept;
  [[noreturn]] void fail_lost();

  const PoolOptions& options_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> handle_;
  std::optional<Descriptor> descriptor_;  // A duplicate, as libpq closes its own when it likes.
  std::unordered_map<std::string, Prepared, Hash, std::equal_to<>> prepared_;
  std::atomic<uint64_t>& schema_epoch_;
  uint64_t prepared_in_epoch_;
  size_t statements_named_ = 0;
  bool ahead_ = false;
  bool broken_ = false;
};

}  // namespace eleventh::detail
