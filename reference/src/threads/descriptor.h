// A file descriptor whose readiness wakes a parked thread.
//
// It is watched by the carrier of the thread that made it, but any thread may wait: one for each kind of
// readiness. A watch that is given up stays with Asio and is picked up by the next waiter, so nothing is ever
// cancelled, and a reader's timeout cannot disturb a writer.
#pragma once

#include <memory>

#include "eleventh/threads/time.h"

namespace eleventh::detail {

class Carrier;

enum class Ready { read, write, error };

class Descriptor {
 public:
  // Takes `fd` over, and closes it even if it throws std::system_error.
  explicit Descriptor(int fd);
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int fd() const { return fd_; }
  // False if waking the calling virtual thread would have to cross from another carrier.
  bool is_near() const;

  // Parks until it may be ready; false on timeout. A cancellation point.
  bool wait(Ready kind, const char* reason, Deadline deadline);

  // Until it is destroyed, unparks its creator once the descriptor may be ready: for waiting on several
  // things.
  class Watch {
   public:
    Watch(Descriptor& descriptor, Ready kind);
    ~Watch();
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    bool fired() const;

   private:
    Descriptor& descriptor_;
    Ready kind_;
  };

 private:
  struct State;
  int fd_;
  std::shared_ptr<State> state_;  // Shared with handlers that are still pending.
};

}  // namespace eleventh::detail
