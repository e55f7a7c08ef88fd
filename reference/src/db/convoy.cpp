#include <netinet/in.h>
#include <netinet/tcp.h>

#include "db/pg_connection.h"
#include "eleventh/threads/this_thread.h"

namespace eleventh::detail {

bool PgConnection::is_quick(std::string_view sql) const {
  const auto known = prepared_.find(sql);
  return known != prepared_.end() && known->second.speed.is_quick();
}

void PgConnection::run_convoy(std::span<Rider* const> riders) noexcept {
  const CancelShield shield;  // The leader's cancellation is not the others'.
  Prepared& statement = prepared_.find(riders.front()->sql)->second;
  const Deadline started = Clock::now();
  size_t answered = 0;
  try {
    send_convoy(statement.name, riders);
    flush(statement_deadline(started));
    for (; answered < riders.size(); ++answered) {
      OwnedResult answer = read_through_sync(statement_deadline(Clock::now()));
      Rider& rider = *riders[answered];
      try {
        rider.result = checked(std::move(answer));
      } catch (const DatabaseError&) {
        rider.error = std::current_exception();
      }
      rider.done.set();
    }
    if (PQexitPipelineMode(handle()) == 0) give_up();
    statement.speed.note_trip(riders.size(), started, Clock::now());
  } catch (const std::exception& cause) {
    give_up();
    for (Rider* rider : riders.subspan(answered)) {
      rider->error = std::make_exception_ptr(DatabaseUnavailable(cause.what()));
      rider->done.set();
    }
  }
}

// The statement's transaction commits at its sync, so an error can still follow its rows.
PgConnection::OwnedResult PgConnection::read_through_sync(Deadline deadline) {
  OwnedResult answer = read_results(deadline);
  while (true) {
    OwnedResult next = next_result(deadline);
    if (!next) fail_lost();
    if (PQresultStatus(next.get()) == PGRES_PIPELINE_SYNC) return answer;
    answer = std::move(next);
    read_results(deadline);
  }
}

void PgConnection::send_convoy(const std::string& name, std::span<Rider* const> riders) {
  // libpq writes at each sync; the cork makes one packet of them all.
  const auto cork = [&](int on) { setsockopt(PQsocket(handle()), IPPROTO_TCP, TCP_CORK, &on, sizeof on); };
  cork(1);
  PQenterPipelineMode(handle());
  for (const Rider* rider : riders) {
    if (send_prepared(name, rider->parameters) == 0 || PQpipelineSync(handle()) == 0) fail_lost();
  }
  cork(0);
}

}  // namespace eleventh::detail
