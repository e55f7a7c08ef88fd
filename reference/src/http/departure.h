// Finds out whether a client that has had no answer yet is still there.
//
// The end of a client's input may be only a half-close; one that has really left answers a write with a
// reset. Every response begins with the same byte, so that byte is sent ahead to tell the two apart.
#pragma once

#include "eleventh/threads/spin_lock.h"
#include "lifecycle/requester.h"

namespace eleventh::detail {

class Departure final : public Requester {
 public:
  explicit Departure(int socket) : socket_(socket) {}

  // For a request before whose response no other output is due.
  void allow_dropping() { droppable_.store(true, std::memory_order_relaxed); }
  // Call it before each write. Returns how many of the bytes to be written have gone ahead.
  size_t before_write() noexcept;

  void finish_regardless() noexcept override;
  // Throws ClientGone.
  void throw_if_gone() override;

 private:
  bool has_left();

  const int socket_;
  SpinLock mutex_;
  std::atomic<bool> droppable_ = false;
  bool sent_ahead_ = false;
};

}  // namespace eleventh::detail
