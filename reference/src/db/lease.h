#pragma once

#include "db/slots.h"

namespace eleventh::detail {

class Requester;

// A slot with a live connection, for a scope.
class Lease {
 public:
  // Parks; a cancellation point. If `rider` is taken aboard meanwhile, the lease is empty.
  explicit Lease(Slots& slots, Rider* rider = nullptr);
  // Rolls back what is still open and resets the session, so the next borrower starts clean.
  ~Lease();
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  PgConnection& connection() { return *grant_.slot->connection; }
  bool had_to_wait() const { return grant_.handed_over; }
  // `leader` and the waiters that can travel with it; empty if there are none.
  std::vector<Rider*> gather_convoy(Rider& leader);

 private:
  void require_still_wanted(Requester& requester);
  void connect();

  Slots& slots_;
  const Slots::Grant grant_;
};

}  // namespace eleventh::detail
