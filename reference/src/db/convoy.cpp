#include "db/pg_connection.h"
#include "eleventh/threads/this_thread.h"

namespace eleventh::detail {
namespace {

// The guard's reply comes first, then one for each rider.
void hand_out(Replies& replies, std::span<Rider* const> riders) {
  const bool commit_failed = replies.failed_at() == riders.size() + 1;
  for (size_t reply = 1; reply <= riders.size(); ++reply) {
    Rider& rider = *riders[reply - 1];
    if (commit_failed || reply == replies.failed_at()) {
      rider.error = std::make_exception_ptr(replies.error());
    } else if (reply < replies.failed_at()) {
      rider.result = replies.take(reply);
    }
  }
}

}  // namespace

bool PgConnection::may_travel(const Rider& rider) {
  const CachedStatement* statement = cache_.find(rider.sql, rider.parameters);
  return statement != nullptr && statement->inert && statement->speed.is_quick();
}

void PgConnection::run_convoy(std::span<Rider* const> riders) noexcept {
  const CancelShield shield;  // The leader's cancellation is not the others'.
  CachedStatement& statement = *cache_.find(riders.front()->sql, riders.front()->parameters);
  const Deadline started = Clock::now();
  try {
    wire_.send_describe(statement.guard);
    for (const Rider* rider : riders) wire_.send_prepared(statement.name, rider->parameters);
    wire_.sync();
    Replies replies = wire_.receive();
    hand_out(replies, riders);
    if (replies.failed_at() == 0) cache_.note_stale();
    shared_.convoy_riders += std::min(replies.failed_at(), riders.size());
  } catch (const std::exception& cause) {
    for (Rider* rider : riders) rider->error = std::make_exception_ptr(DatabaseUnavailable(cause.what()));
  }
  statement.speed.note_trip(riders.size(), started, Clock::now());
  ++shared_.convoys;
  for (Rider* rider : riders) rider->done.set();
}

}  // namespace eleventh::detail
