#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "loadgen/base/clock.h"

namespace eleventh::loadgen {

// Level-triggered epoll, with one read buffer for all of its connections. A request costs one
// write and one read, and an idle connection holds no buffer. Each thread has its own loop.
class EventLoop {
 public:
  // During poll(), a handler may close or reopen its own descriptor, but no other.
  class Handler {
   public:
    Handler() = default;
    Handler(const Handler&) = delete;
    Handler& operator=(const Handler&) = delete;
    virtual ~Handler() = default;
    virtual void on_ready(std::uint32_t events) = 0;
  };

  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  // Closing the descriptor ends the watch.
  void watch(int fd, Handler& handler, std::uint32_t events) const;
  void rewatch(int fd, Handler& handler, std::uint32_t events) const;

  // Handles one batch of events. It waits for them until `deadline`, but at most 100 ms.
  void poll(Instant deadline);

  std::span<char> buffer() { return buffer_; }

  // The time that poll() has spent waiting, which is when the generator had nothing to do.
  [[nodiscard]] Duration idle() const { return idle_; }

 private:
  int epoll_;
  std::vector<char> buffer_;
  Duration idle_{};
};

// Throws NoJudgement if `error` says that this machine has run out of descriptors, ports or memory.
void throw_if_own_limit(int error);

}  // namespace eleventh::loadgen
