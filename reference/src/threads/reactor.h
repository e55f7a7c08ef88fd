// One carrier's epoll instance, with its alarm and its doorbell.
#pragma once

#include <sys/epoll.h>

#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "eleventh/threads/spin_lock.h"
#include "eleventh/threads/time.h"

namespace eleventh::detail {

class Reactor {
 public:
  class Subscriber {
   public:
    // On the reactor's thread. Must not park, or unsubscribe anything.
    virtual void on_events(uint32_t events) = 0;

   protected:
    ~Subscriber() = default;
  };

  // Throws std::system_error.
  Reactor();

  // Any thread. Events are edge-triggered, but each of these two also reports what is ready already.
  // subscribe() throws std::system_error.
  void subscribe(int fd, uint32_t events, Subscriber& subscriber);
  void resubscribe(int fd, uint32_t events, Subscriber& subscriber);
  // Any thread. Events that are on their way may still reach `subscriber`, which is kept alive for them.
  void unsubscribe(int fd, std::shared_ptr<Subscriber> subscriber);
  // Any thread: ends the current or the next sleep().
  void interrupt();

  // These are for one thread, and deliver the events. poll() says whether there were any.
  bool poll() { return deliver(0); }
  void sleep(Deadline until);

 private:
  class OwnedFd {
   public:
    // Throws std::system_error for errno if `fd` is negative.
    explicit OwnedFd(int fd);
    ~OwnedFd();
    OwnedFd(const OwnedFd&) = delete;
    OwnedFd& operator=(const OwnedFd&) = delete;
    int get() const { return fd_; }

   private:
    int fd_;
  };

  void control(int operation, int fd, uint32_t events, void* tag);
  bool deliver(int timeout_ms);
  void set_alarm(Deadline when);

  static inline thread_local constinit const Reactor* on_this_thread_ = nullptr;

  OwnedFd epoll_;
  OwnedFd doorbell_;
  OwnedFd alarm_;
  Deadline alarm_at_ = kNever;
  std::array<epoll_event, 256> events_{};

  std::atomic<bool> has_leavers_ = false;
  SpinLock leavers_lock_;
  std::vector<std::shared_ptr<Subscriber>> leavers_;
};

}  // namespace eleventh::detail
