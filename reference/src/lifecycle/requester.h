// Whoever waits for the outcome of the current work, and may stop waiting: a request's client.
#pragma once

#include "eleventh/threads/scoped_value.h"

namespace eleventh::detail {

// Thread-safe, as the work's tasks share it.
class Requester {
 public:
  // Null if the work has none.
  static Requester* current() {
    return const_cast<Requester*>(static_cast<const Requester*>(Binding::find(&kKey)));
  }
  [[nodiscard]] Binding make_current() { return {&kKey, this}; }

  // The work has had an effect, or is cleaning up, so from now on it is finished whoever waits.
  virtual void finish_regardless() noexcept = 0;
  // Throws if the requester has left and the work may still be dropped. Costs a system call; never parks.
  virtual void throw_if_gone() = 0;

 protected:
  ~Requester() = default;

 private:
  static inline const char kKey = 0;
};

}  // namespace eleventh::detail
