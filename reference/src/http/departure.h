// Finds out whether a client that has had no answer yet is still there.
//
// The end of a client's input may be only a half-close, or may be stuck behind a body that nobody has read.
// One that has really left answers a write with a reset. Every response begins with the same few bytes, so
// those are sent ahead, one at a time, to find out.
#pragma once

#include "eleventh/threads/spin_lock.h"
#include "threads/requester.h"

namespace eleventh::detail {

class Departure final : public Requester {
 public:
  explicit Departure(int socket) : socket_(socket) {}

  // For a request before whose response no other output is due.
  void begin_request(Deadline started_at);
  // Call it before each write. Returns how many of the bytes to be written have gone ahead.
  size_t before_write() noexcept;
  // Error hooks and finalizers run whoever waits.
  void finish_regardless() noexcept { droppable_.store(false, std::memory_order_relaxed); }

  void note_served(Deadline now) noexcept override;
  Deadline first_served() const noexcept override { return first_served_.load(std::memory_order_relaxed); }
  bool has_left() noexcept override;
  // Throws ClientGone.
  void throw_if_gone() override;

 private:
  bool probe_is_due(bool input_has_ended);

  const int socket_;
  std::atomic<bool> droppable_ = false;
  std::atomic<Deadline> first_served_ = kNever;
  std::atomic<bool> unanswered_ = false;

  SpinLock mutex_;  // Guards these while the request is unanswered.
  Deadline started_at_;
  Duration probed_at_age_{};
  bool end_of_input_probed_ = false;
  uint8_t sent_ahead_ = 0;
};

}  // namespace eleventh::detail
