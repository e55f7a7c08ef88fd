// Bounds the memory of a server's request bodies, and of the JSON values that are built from them.
//
// The budget has four shares. Small claims have their own, so that they go on while large ones wait. Values
// have their own, as the requests that wait for those hold bodies, and would otherwise wait for each other.
#pragma once

#include <array>
#include <memory>

#include "eleventh/threads/wait_queue.h"

namespace eleventh::detail {

// Thread-safe.
class BodyBudget {
  struct Share {
    const size_t size;
    size_t used = 0;
    SpinLock mutex;  // A Mutex would line the requests of all carriers up behind the busiest.
    WaitQueue waiters;
  };
  struct Release {
    size_t bytes;
    void operator()(Share* share) const;
  };

 public:
  enum class Use { body, json };
  using Claim = std::unique_ptr<Share, Release>;

  // No more than a connection's read buffer takes anyway.
  static constexpr size_t kUncounted = 16UL << 10;

  explicit BodyBudget(size_t total);

  // Parks until there is room; one that exceeds its share takes all of that. Throws a 503 after `patience`.
  // A cancellation point.
  Claim claim(Use use, size_t bytes, Duration patience);
  static void shrink(Claim& claim, size_t bytes);
  size_t used();

 private:
  Share small_bodies_;
  Share large_bodies_;
  Share small_values_;
  Share large_values_;
};

}  // namespace eleventh::detail
