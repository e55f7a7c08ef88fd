// A file descriptor whose readiness wakes a parked thread.
//
// Any thread may wait: one for each kind of readiness. A wait ends if the descriptor is ready, however long
// it has been so. To that end it asks the kernel to look again, unless receive() has shown that there is no
// need. The descriptor is watched by the carrier of whoever waits, so a wake-up rarely crosses cores.
#pragma once

#include <sys/types.h>

#include <memory>
#include <span>

#include "eleventh/threads/time.h"

namespace eleventh::detail {

enum class Ready { read, write, error };

class Descriptor {
 public:
  // Takes `fd` over.
  explicit Descriptor(int fd);
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int fd() const { return fd_; }

  // recv(), for a stream socket and the thread that waits to read, while it has no Watch for that.
  ssize_t receive(std::span<char> buffer);

  // Parks until it may be ready; false on timeout. A cancellation point.
  bool wait(Ready kind, const char* reason, Deadline deadline);

  // Until it is destroyed, unparks its creator once the descriptor may be ready: for waiting on several
  // things.
  class Watch {
   public:
    // Throws std::system_error if the kernel can watch no more descriptors.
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
  std::shared_ptr<State> state_;  // Shared with reactors that may still have an event for it.
};

}  // namespace eleventh::detail
