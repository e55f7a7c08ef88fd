// The notifications of one channel that some subscriber has yet to read. Each is kept once, for all of them.
#pragma once

#include <deque>
#include <exception>
#include <memory>
#include <optional>
#include <string>

#include "eleventh/db/subscription.h"
#include "eleventh/threads/wait_queue.h"

namespace eleventh::detail {

// Thread-safe. A position is the number of notifications that came before.
class Channel {
 public:
  explicit Channel(std::string name) : name_(std::move(name)) {}
  const std::string& name() const { return name_; }

  // For subscribers. The two that take a deadline park, and throw what fail() was given.
  uint64_t join();
  // Whether it was the last.
  bool leave(uint64_t position);
  bool await_listening(Deadline deadline);
  std::optional<Notification> read(uint64_t& position, Deadline deadline);

  // For the hub. If the server has listened before, subscribers are told of a gap.
  void note_listening();
  bool has_listened() const;
  void publish(Notification notification);
  void fail(std::exception_ptr error);

 private:
  struct Entry {
    std::shared_ptr<const Notification> notification;
    size_t readers_left;
  };

  uint64_t end() const { return first_ + entries_.size(); }
  void pass_over(uint64_t from, uint64_t to);
  void drop_first();

  const std::string name_;
  mutable SpinLock mutex_;
  WaitQueue waiters_;
  std::deque<Entry> entries_;
  uint64_t first_ = 0;
  size_t bytes_ = 0;
  size_t subscribers_ = 0;
  bool has_listened_ = false;
  std::exception_ptr error_;
};

}  // namespace eleventh::detail
