#pragma once

#include <libpq-fe.h>

#include <memory>
#include <optional>
#include <string>

#include "eleventh/db/pool.h"
#include "eleventh/threads/event.h"
#include "threads/descriptor.h"

namespace eleventh::detail {

// One libpq connection in non-blocking mode: sending, waiting, timing out and cancelling. For one thread at a
// time. After any exception it is either ready for the next statement or broken().
class PgWire {
 public:
  // Returns the last statement's result.
  Result script(const std::string& sql);
  // The same in two halves, so that the server works meanwhile. Another statement in between cancels this
  // one.
  void send_ahead(const std::string& sql);
  Result finish();

  bool broken() const { return broken_; }
  bool in_transaction() const { return PQtransactionStatus(handle()) != PQTRANS_IDLE; }
  bool transaction_failed() const { return PQtransactionStatus(handle()) != PQTRANS_INTRANS; }
  // Between statements: whether the server has hung up. Never parks.
  bool hung_up();

 protected:
  using OwnedResult = std::unique_ptr<PGresult, decltype(&PQclear)>;
  static constexpr Duration kCancelPatience = std::chrono::seconds(2);

  explicit PgWire(const PoolOptions& options);
  ~PgWire() = default;

  PGconn* handle() const { return handle_.get(); }
  const PoolOptions& options() const { return options_; }

  // `send` calls one of libpq's PQsend functions, and returns what that does. finish() is then due.
  template <class Send>
  void start(const Send& send) {
    before_send();
    if (send() == 0) fail_to_send();
  }
  template <class Send>
  Result round_trip(const Send& send) {
    start(send);
    return finish();
  }

  // The steps of finish(), for a pipeline. One that has thrown TimedOut may be called again.
  Deadline statement_deadline(Deadline start) const;
  void flush(Deadline deadline);
  OwnedResult next_result(Deadline deadline);
  Result checked(OwnedResult answer);
  // Asks the server to cancel whatever runs when the request arrives. The event is set once it has arrived.
  std::shared_ptr<Event> request_cancel() noexcept;
  // Cancels what is running, without waiting for that, and leaves the connection broken().
  void give_up() noexcept;
  [[noreturn]] void fail_lost();

 private:
  void before_send();
  [[noreturn]] void fail_to_send();
  OwnedResult read_results(Deadline deadline);
  void abandon_statement() noexcept;

  const PoolOptions& options_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> handle_;
  std::optional<Descriptor> descriptor_;  // A duplicate, as libpq closes its own when it likes.
  bool ahead_ = false;
  bool broken_ = false;
};

}  // namespace eleventh::detail
