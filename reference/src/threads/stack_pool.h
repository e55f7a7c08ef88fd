// Stacks for virtual threads: carved from large mappings, committed page by page as they are touched, and
// each with a guard below it.
//
// A thread reserves a stack when it is created, so that running out is reported to its creator, but takes one
// only when it first runs. Short threads thus keep reusing the same warm stack.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <vector>

namespace eleventh::detail {

enum class Guard {
  marker,    // MADV_GUARD_INSTALL (Linux 6.13), which needs no mapping of its own.
  mprotect,  // Two mappings for each stack, so vm.max_map_count is the limit.
};

// Thread-safe. A stack is named by its lowest usable address.
class StackPool {
 public:
  static constexpr size_t kGuardSize = 16UL << 10;

  // `cached` is the most stacks that carriers keep for themselves, beyond those reserved.
  StackPool(size_t stack_size, size_t cached, Guard guard = best_guard());
  ~StackPool();
  StackPool(const StackPool&) = delete;
  StackPool& operator=(const StackPool&) = delete;

  // Throws std::system_error, naming the limit that was reached.
  void reserve() {
    if (reserved_++ + cached_ >= capacity_) {
      grow();
    }
  }
  void unreserve() { reserved_.fetch_sub(1, std::memory_order_release); }
  size_t reserved() const { return reserved_.load(std::memory_order_acquire); }

  // Cannot fail for the holder of a reservation.
  char* take();
  void give(char* stack);
  // Frees the memory of stacks that nobody took since the last call. False if there was nothing to free.
  bool trim();

  size_t stack_size() const { return stack_size_; }

 private:
  static constexpr size_t kStacksPerArena = 64;

  static Guard best_guard();
  void grow();
  void add_arena();
  bool clean_one();
  bool remove_arena(char* arena);
  size_t stride() const { return kGuardSize + stack_size_; }

  const size_t stack_size_;
  const size_t cached_;
  const Guard guard_;
  std::atomic<size_t> reserved_ = 0;
  std::atomic<size_t> capacity_ = 0;
  std::mutex mutex_;
  std::map<char*, uint64_t> arenas_;  // With a bit for each stack that is free and has no memory.
  std::set<char*> with_clean_stacks_;
  std::vector<char*> used_;  // Free, but still backed by memory; the warmest is last.
  size_t fewest_used_ = 0;
};

size_t page_size();
// Returns to the system the whole pages of `stack` that lie below `lowest_kept`.
void release_stack_pages(char* stack, const char* lowest_kept);

}  // namespace eleventh::detail
