#include "db/lease.h"

#include "threads/requester.h"

namespace eleventh::detail {

Lease::Lease(Slots& slots, Rider* rider) : slots_(slots), grant_(slots.acquire(rider)) {
  Requester* requester = Requester::current();
  if (grant_.slot != nullptr) {
    try {
      if (requester != nullptr) require_still_wanted(*requester);
      connect();
    } catch (...) {
      slots.release(*grant_.slot);
      throw;
    }
  }
  if (requester != nullptr) requester->note_served(grant_.at);
}

// In arrival order, most who give up are found out only here, as their turn comes.
void Lease::require_still_wanted(Requester& requester) {
  const Thread& self = Thread::current();
  // Offloaded work may have done its waiting for a thread.
  const bool waited_long =
      grant_.waited >= Requester::kFirstLook || (grant_.handed_over && self.works_for != nullptr);
  if (!waited_long || self.shields > 0) return;
  try {
    requester.throw_if_gone();
  } catch (...) {
    slots_.note_gave_up(grant_.waited);
    throw;
  }
}

void Lease::connect() {
  std::unique_ptr<PgConnection>& connection = grant_.slot->connection;
  // One that was handed over has only just answered its last holder.
  if (connection && (connection->is_outdated(grant_.slot->since) ||
                     (!grant_.handed_over && connection->wire().hung_up()))) {
    connection.reset();
  }
  if (!connection)
    connection = std::make_unique<PgConnection>(slots_.options(), slots_.borrowers(), slots_.shared());
}

std::vector<Rider*> Lease::gather_convoy(Rider& leader) {
  return grant_.handed_over && connection().may_travel(leader) ? slots_.board(leader) : std::vector<Rider*>();
}

Lease::~Lease() {
  if (grant_.slot == nullptr) return;
  if (!connection().make_ready_for_reuse()) grant_.slot->connection.reset();
  slots_.release(*grant_.slot);
}

}  // namespace eleventh::detail
