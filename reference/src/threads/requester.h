// Whoever waits for the outcome of the current work, and may stop waiting: a request's client.
#pragma once

#include "eleventh/threads/scoped_value.h"
#include "eleventh/threads/time.h"

namespace eleventh::detail {

// Thread-safe, as the work's tasks share it.
class Requester {
 public:
  // A requester that leaves sooner than this is not worth a system call to notice.
  static constexpr Duration kFirstLook = std::chrono::milliseconds(50);

  // Null if the work has none.
  static Requester* current() {
    return const_cast<Requester*>(static_cast<const Requester*>(Binding::find(&kKey)));
  }
  [[nodiscard]] Binding make_current() { return {&kKey, this}; }

  // The work has had an effect, so from now on it is finished whoever waits.
  virtual void note_served(Deadline now) noexcept = 0;
  // When that first happened. kNever before, and once the answer has begun.
  virtual Deadline first_served() const noexcept = 0;
  // These two cost a system call or two, and never park. The second throws only for work that has had no
  // effect.
  virtual bool has_left() noexcept = 0;
  virtual void throw_if_gone() = 0;

 protected:
  ~Requester() = default;

 private:
  static inline const char kKey = 0;
};

}  // namespace eleventh::detail
