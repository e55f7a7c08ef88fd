#include <netinet/in.h>
#include <netinet/tcp.h>

#include "db/pg_connection.h"
#include "eleventh/threads/this_thread.h"

namespace eleventh::detail {

// One convoy's way through libpq's pipeline mode. After an exception the connection must be given up.
class PgConnection::Trip {
 public:
  explicit Trip(PgConnection& connection) : connection_(connection) {}

  void send(const std::string& name, std::span<Rider* const> riders) {
    PGconn* handle = connection_.handle();
    // libpq writes at each sync; the cork makes one packet of them all.
    const auto cork = [&](int on) { setsockopt(PQsocket(handle), IPPROTO_TCP, TCP_CORK, &on, sizeof on); };
    cork(1);
    PQenterPipelineMode(handle);
    for (const Rider* rider : riders) {
      if (connection_.send_prepared(name, rider->parameters) == 0 || PQpipelineSync(handle) == 0)
        connection_.fail_lost();
    }
    cork(0);
    start_clock();
    cancelling_stalls([&](Deadline deadline) { connection_.flush(deadline); });
  }

  void answer(Rider& rider) {
    start_clock();
    OwnedResult answer = read_through_sync();
    try {
      rider.result = connection_.checked(std::move(answer));
    } catch (const DatabaseError& error) {
      const bool cancelled_by_us = cancel_delivered_ && error.sqlstate() == "57014";
      if (!cancelled_by_us && !is_stale_statement(error)) rider.error = std::current_exception();
    }
  }

  // Whether the connection can be used again. A cancel that arrived late would hit the next borrower.
  bool end() {
    return PQexitPipelineMode(connection_.handle()) != 0 &&
           (!cancel_delivered_ || cancel_delivered_->wait_for(kCancelPatience));
  }

 private:
  // Once one has stalled, the rest probably wait for the same thing.
  void start_clock() {
    const Deadline now = Clock::now();
    timeout_at_ = connection_.statement_deadline(now);
    stalled_at_ = now + (cancel_delivered_ ? kQuickStatement : kSlowTrip);
  }

  // The server drops a cancel that comes between two statements, so it is repeated, one at a time.
  template <class Step>
  std::invoke_result_t<Step, Deadline> cancelling_stalls(const Step& step) {
    while (true) {
      try {
        return step(std::min(stalled_at_, timeout_at_));
      } catch (const TimedOut&) {
        if (Clock::now() >= timeout_at_) throw;
      }
      if (!cancel_delivered_ || cancel_delivered_->is_set()) cancel_delivered_ = connection_.request_cancel();
      stalled_at_ = deadline_after(kSlowTrip);
    }
  }

  OwnedResult next_result() {
    return cancelling_stalls([&](Deadline deadline) { return connection_.next_result(deadline); });
  }

  // The statement's transaction commits at its sync, so an error can still follow its rows. A null ends each.
  OwnedResult read_through_sync() {
    OwnedResult answer(nullptr, PQclear);
    while (OwnedResult next = next_result()) {
      if (PQresultStatus(next.get()) == PGRES_PIPELINE_SYNC) return answer;
      do {
        answer = std::move(next);
      } while ((next = next_result()));
    }
    connection_.fail_lost();
  }

  PgConnection& connection_;
  Deadline timeout_at_;
  Deadline stalled_at_;
  std::shared_ptr<Event> cancel_delivered_;  // The latest; null until there has been a stall.
};

// A statement that stalls is rolled back and run again, and only a volatile function can do what a rollback
// does not undo. Any word counts as a name, as a needless refusal costs only speed.
bool PgConnection::may_travel(std::string_view sql) {
  static const std::string kAnyVolatile = R"sql(
    select exists (select from pg_catalog.pg_proc where provolatile = 'v'
                   and lower(proname) = any ((select regexp_split_to_array(lower($1), '[^\w$]+'))::text[])))sql";
  const auto known = prepared_.find(sql);
  if (known == prepared_.end() || !known->second.speed.is_quick()) return false;
  std::optional<bool>& is_volatile = known->second.names_volatile_function;
  if (!is_volatile)
    is_volatile = query_unprepared(kAnyVolatile, std::array{Parameter(sql)}).one().get<bool>(0);
  return !*is_volatile;
}

void PgConnection::run_convoy(std::span<Rider* const> riders) noexcept {
  const CancelShield shield;  // The leader's cancellation is not the others'.
  Prepared& statement = prepared_.find(riders.front()->sql)->second;
  const Deadline started = Clock::now();
  size_t answered = 0;
  try {
    Trip trip(*this);
    trip.send(statement.name, riders);
    for (; answered < riders.size(); ++answered) {
      trip.answer(*riders[answered]);
      riders[answered]->done.set();
    }
    if (!trip.end()) give_up();
    statement.speed.note_trip(riders.size(), started, Clock::now());
  } catch (const std::exception& cause) {
    give_up();
    for (Rider* rider : riders.subspan(answered)) {
      rider->error = std::make_exception_ptr(DatabaseUnavailable(cause.what()));
      rider->done.set();
    }
  }
}

}  // namespace eleventh::detail
