// The deadlines of one carrier's parked threads.
//
// Nearly every wait has a deadline and nearly none expires, so entries are lazy: a thread keeps its entry
// when it wakes, and a later deadline changes only Fiber::wake_at. The entry is put right when it comes due.
#pragma once

#include <vector>

#include "threads/fiber.h"

namespace eleventh::detail {

class TimerHeap {
 public:
  // No thread is due before this.
  Deadline earliest() const { return entries_.empty() ? kNever : entries_.front().due; }

  void set(Fiber& fiber, Deadline deadline) {
    fiber.wake_at = deadline;
    if (fiber.timer_index == Fiber::kNoTimer) {
      entries_.emplace_back();
      place({deadline, &fiber}, entries_.size() - 1);
    } else if (deadline < entries_[fiber.timer_index].due) {
      place({deadline, &fiber}, fiber.timer_index);
    }
  }

  void remove(Fiber& fiber) {
    const size_t hole = std::exchange(fiber.timer_index, Fiber::kNoTimer);
    if (hole == Fiber::kNoTimer) return;
    const Entry last = entries_.back();
    entries_.pop_back();
    if (hole < entries_.size()) place(last, hole);
    if (entries_.capacity() > 8 * entries_.size() + 1024) entries_.shrink_to_fit();
  }

  void wake_due(Deadline now) {
    while (earliest() <= now) {
      Fiber& fiber = *entries_.front().fiber;
      if (fiber.wake_at > now && fiber.wake_at != kNever) {
        place({fiber.wake_at, &fiber}, 0);
        continue;
      }
      remove(fiber);
      if (fiber.wake_at <= now) fiber.unpark();
    }
  }

 private:
  struct Entry {
    Deadline due;
    Fiber* fiber;
  };

  // Moves the hole up or down to where `entry` belongs.
  void place(Entry entry, size_t hole) {
    while (hole > 0 && entry.due < entries_[(hole - 1) / 2].due) {
      put(entries_[(hole - 1) / 2], hole);
      hole = (hole - 1) / 2;
    }
    for (size_t child = 2 * hole + 1; child < entries_.size(); child = 2 * hole + 1) {
      if (child + 1 < entries_.size() && entries_[child + 1].due < entries_[child].due) ++child;
      if (entry.due <= entries_[child].due) break;
      put(entries_[child], hole);
      hole = child;
    }
    put(entry, hole);
  }

  void put(Entry entry, size_t index) {
    entries_[index] = entry;
    entry.fiber->timer_index = static_cast<uint32_t>(index);
  }

  std::vector<Entry> entries_;
};

}  // namespace eleventh::detail
