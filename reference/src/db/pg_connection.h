#pragma once

#include <libpq-fe.h>

#include <memory>
#include <string>
#include <unordered_map>

#include "eleventh/db/pool.h"
#include "threads/descriptor.h"

namespace eleventh::detail {

// One libpq connection in non-blocking mode, for one thread at a time. After any exception it is either ready
// for the next statement or broken().
class PgConnection {
 public:
  // Throws std::invalid_argument, with a message that repeats nothing of the URL.
  static void check_url(const std::string& url);

  explicit PgConnection(const PoolOptions& options);

  Result query(std::string_view sql, Parameters parameters);
  Result query_unprepared(const std::string& sql, Parameters parameters);
  // Returns the last statement's result.
  Result script(const std::string& sql);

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

  const std::string& prepare(std::string_view sql);
  Result execute(const std::string& name, Parameters parameters);
  template <class Send>
  Result round_trip(const Send& send);
  void flush(Deadline deadline);
  PGresult* read_results(Deadline deadline);
  void abandon_statement() noexcept;
  void watch_from_this_carrier();
  [[noreturn]] void fail_lost();

  const PoolOptions& options_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> handle_;
  std::unique_ptr<Descriptor> descriptor_;  // A duplicate, as libpq closes its own when it likes.
  std::unordered_map<std::string, std::string, Hash, std::equal_to<>> prepared_;
  size_t statements_named_ = 0;
  bool broken_ = false;
};

}  // namespace eleventh::detail
