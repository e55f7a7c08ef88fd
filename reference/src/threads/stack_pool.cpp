#include "threads/stack_pool.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <string>
#include <system_error>
#include <utility>

#include "threads/stack_switch.h"

namespace eleventh::detail {
namespace {

constexpr int kMadvGuardInstall = 102;  // Newer than the C library's headers.

// MAP_GROWSDOWN only keeps the address space from counting against ulimit -d: the guards stop any growth.
void* map(size_t size) {
  return mmap(nullptr, size, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK | MAP_GROWSDOWN, -1, 0);
}

}  // namespace

size_t page_size() {
  static const auto size = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return size;
}

void release_stack_pages(char* stack, const char* lowest_kept) {
  // The sanitizers keep state of their own about a stack's contents.
  ELEVENTH_IF_ASAN(return;)
  ELEVENTH_IF_TSAN(return;)
  if (lowest_kept > stack) madvise(stack, (lowest_kept - stack) / page_size() * page_size(), MADV_DONTNEED);
}

StackPool::StackPool(size_t stack_size, size_t cached, Guard guard)
    // An odd number of pages from one stack to the next spreads their tops over the sets of the TLB.
    : stack_size_((((stack_size + page_size() - 1) / page_size()) | 1U) * page_size()),
      cached_(cached),
      guard_(guard) {}

StackPool::~StackPool() {
  for (const auto& arena : arenas_) munmap(arena.first, kStacksPerArena * stride());
}

Guard StackPool::best_guard() {
  void* page = map(page_size());
  const bool supported = madvise(page, page_size(), kMadvGuardInstall) == 0;
  munmap(page, page_size());
  return supported ? Guard::marker : Guard::mprotect;
}

void StackPool::grow() {
  const std::lock_guard lock(mutex_);
  try {
    while (reserved_ + cached_ > capacity_) add_arena();
  } catch (...) {
    unreserve();
    throw;
  }
}

void StackPool::add_arena() {
  const auto fail = [&](int error, const char* advice) {
    throw std::system_error(
        error, std::generic_category(),
        "no stack for another virtual thread after " + std::to_string(capacity_) + ": " + advice);
  };
  void* memory = map(kStacksPerArena * stride());
  if (memory == MAP_FAILED)
    fail(errno,
         "lower threads.stack_size, or check ulimit -v and the sysctls vm.max_map_count and "
         "vm.overcommit_memory");
  auto* arena = static_cast<char*>(memory);
  madvise(arena, kStacksPerArena * stride(), MADV_NOHUGEPAGE);
  for (size_t i = 0; i < kStacksPerArena; ++i) {
    char* guard = arena + i * stride();
    if ((guard_ == Guard::marker ? madvise(guard, kGuardSize, kMadvGuardInstall)
                                 : mprotect(guard, kGuardSize, PROT_NONE)) != 0) {
      const int error = errno;
      munmap(arena, kStacksPerArena * stride());
      fail(error, "raise the sysctl vm.max_map_count, or use Linux 6.13 or later");
    }
  }
  arenas_[arena] = UINT64_MAX;
  with_clean_stacks_.insert(arena);
  capacity_ += kStacksPerArena;
}

char* StackPool::take() {
  const std::lock_guard lock(mutex_);
  if (!used_.empty()) {
    char* stack = used_.back();
    used_.pop_back();
    fewest_used_ = std::min(fewest_used_, used_.size());
    return stack;
  }
  char* arena = *with_clean_stacks_.begin();
  uint64_t& clean = arenas_[arena];
  const int index = std::countr_zero(clean);
  clean &= clean - 1;
  if (clean == 0) with_clean_stacks_.erase(arena);
  return arena + index * stride() + kGuardSize;
}

void StackPool::give(char* stack) {
  const std::lock_guard lock(mutex_);
  used_.push_back(stack);
}

// The lock is dropped between steps, so that carriers are not held up.
bool StackPool::trim() {
  bool freed = false;
  while (clean_one()) freed = true;
  std::unique_lock lock(mutex_);
  fewest_used_ = used_.size();
  if (freed) used_.shrink_to_fit();
  const std::vector<char*> candidates(with_clean_stacks_.begin(), with_clean_stacks_.end());
  lock.unlock();
  for (char* arena : candidates) freed = remove_arena(arena) || freed;
  return freed;
}

bool StackPool::clean_one() {
  const std::lock_guard lock(mutex_);
  if (fewest_used_ == 0) return false;
  char* stack = std::exchange(used_[--fewest_used_], used_.back());
  used_.pop_back();
  madvise(stack, stack_size_, MADV_DONTNEED);
  auto& [arena, clean] = *std::prev(arenas_.upper_bound(stack));
  clean |= uint64_t{1} << (static_cast<size_t>(stack - arena) / stride());
  with_clean_stacks_.insert(arena);
  return true;
}

// A clean arena still has page tables, for its guards.
bool StackPool::remove_arena(char* arena) {
  const std::lock_guard lock(mutex_);
  if (arenas_[arena] != UINT64_MAX) return false;
  // reserve() counts and then reads the capacity; we do the reverse, so one of us sees the other.
  capacity_ -= kStacksPerArena;
  if (reserved_ + cached_ > capacity_) {
    capacity_ += kStacksPerArena;
    return false;
  }
  munmap(arena, kStacksPerArena * stride());
  arenas_.erase(arena);
  with_clean_stacks_.erase(arena);
  return true;
}

}  // namespace eleventh::detail
