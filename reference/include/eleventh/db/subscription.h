// Follows a channel of PostgreSQL's NOTIFY, and holds no slot of the pool.
//
//   Subscription changes = pool.listen("orders");
//   x.events([&](EventStream& stream) {
//     while (true) {
//       stream.send(current_state(pool));    // After listen(), so no change can fall between the two.
//       changes.next();
//     }
//   });
//
// All the subscriptions of a pool share one connection, which is opened for the first and replaced if it is
// lost.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "eleventh/threads/time.h"

namespace eleventh {
namespace detail {
class Channel;
class NotificationHub;
}  // namespace detail

struct Notification {
  std::string payload;
  // In place of notifications that may have been missed, while the connection was down or as the subscriber
  // fell far behind. None is missed from here on, so read the state again.
  bool gap = false;
};

// For one thread at a time.
class [[nodiscard]] Subscription {
 public:
  Subscription(Subscription&&) noexcept = default;
  Subscription& operator=(Subscription&&) = delete;
  ~Subscription();

  // In the order of their commits. These park, and are cancellation points. They throw DatabaseUnavailable
  // once the pool is closed.
  Notification next();
  std::optional<Notification> next_for(Duration timeout);

 private:
  friend class detail::NotificationHub;
  Subscription(std::shared_ptr<detail::NotificationHub> hub, std::shared_ptr<detail::Channel> channel);

  std::shared_ptr<detail::NotificationHub> hub_;
  std::shared_ptr<detail::Channel> channel_;
  uint64_t position_;
};

}  // namespace eleventh
