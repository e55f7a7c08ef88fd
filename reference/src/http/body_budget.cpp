#include "http/body_budget.h"

#include <utility>

#include "eleventh/lifecycle/status_error.h"

namespace eleventh::detail {

BodyBudget::BodyBudget(size_t total)
    : small_bodies_{total / 16},
      large_bodies_{total / 16 * 6},
      small_values_{total / 16},
      large_values_{total / 16 * 8} {}

BodyBudget::Claim BodyBudget::claim(Use use, size_t bytes, Duration patience) {
  constexpr size_t kLargestSmallClaim = 1UL << 20;
  if (bytes <= kUncounted) return {};
  const bool small = bytes <= kLargestSmallClaim;
  Share& share =
      use == Use::body ? (small ? small_bodies_ : large_bodies_) : (small ? small_values_ : large_values_);
  bytes = std::min(bytes, share.size);
  std::unique_lock lock(share.mutex);
  for (const Deadline deadline = deadline_after(patience); share.used + bytes > share.size;) {
    if (!share.waiters.wait(lock, "memory for a body", deadline))
      throw StatusError(503, "other requests' bodies fill server.body_memory");
  }
  share.used += bytes;
  return {&share, {bytes}};
}

void BodyBudget::shrink(Claim& claim, size_t bytes) {
  size_t& held = claim.get_deleter().bytes;
  if (claim && bytes < held) Release{std::exchange(held, bytes) - bytes}(claim.get());
}

void BodyBudget::Release::operator()(Share* share) const {
  const std::lock_guard lock(share->mutex);
  share->used -= bytes;
  share->waiters.wake_all();
}

size_t BodyBudget::used() {
  size_t sum = 0;
  for (Share* share : {&small_bodies_, &large_bodies_, &small_values_, &large_values_}) {
    const std::lock_guard lock(share->mutex);
    sum += share->used;
  }
  return sum;
}

}  // namespace eleventh::detail
