#include "threads/stack_pool.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <system_error>

namespace eleventh::detail {
namespace {

constexpr int kMadvGuardInstall = 102;  // Newer than the C library's headers.

void* map(size_t size) {
  return mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK,
              -1, 0);
}

}  // namespace

size_t page_size() {
  static const auto size = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return size;
}

StackPool::StackPool(size_t stack_size, size_t cached, Guard guard)
    // An odd number of pages from one stack to the next spreads their tops over the sets of the TLB.
    : stack_size_((((stack_size + page_size() - 1) / page_size()) | 1U) * page_size()),
      cached_(cached),
      guard_(guard) {}

StackPool::~StackPool() {
  for (char* arena : arenas_) munmap(arena, kStacksPerArena * (kGuardSize + stack_size_));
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
  const size_t stride = kGuardSize + stack_size_;
  const auto fail = [&](int error, const char* advice) {
    throw std::system_error(
        error, std::generic_category(),
        "no stack for another virtual thread after " + std::to_string(capacity_) + ": " + advice);
  };
  void* memory = map(kStacksPerArena * stride);
  if (memory == MAP_FAILED)
    fail(errno, "check ulimit -v, and the sysctls vm.max_map_count and vm.overcommit_memory");
  auto* arena = static_cast<char*>(memory);
  madvise(arena, kStacksPerArena * stride, MADV_NOHUGEPAGE);
  for (size_t i = 0; i < kStacksPerArena; ++i) {
    char* guard = arena + i * stride;
    if ((guard_ == Guard::marker ? madvise(guard, kGuardSize, kMadvGuardInstall)
                                 : mprotect(guard, kGuardSize, PROT_NONE)) != 0) {
      const int error = errno;
      munmap(arena, kStacksPerArena * stride);
      fail(error, "raise the sysctl vm.max_map_count, or use Linux 6.13 or later");
    }
  }
  arenas_.push_back(arena);
  for (size_t i = 0; i < kStacksPerArena; ++i) clean_.push_back(arena + i * stride + kGuardSize);
  capacity_.fetch_add(kStacksPerArena, std::memory_order_release);
}

char* StackPool::take() {
  const std::lock_guard lock(mutex_);
  std::vector<char*>& source = used_.empty() ? clean_ : used_;
  char* stack = source.back();
  source.pop_back();
  fewest_used_ = std::min(fewest_used_, used_.size());
  return stack;
}

void StackPool::give(char* stack) {
  const std::lock_guard lock(mutex_);
  used_.push_back(stack);
}

size_t StackPool::trim() {
  // The lock is dropped between stacks, so that carriers are not held up.
  for (size_t trimmed = 0;; ++trimmed) {
    const std::lock_guard lock(mutex_);
    if (fewest_used_ == 0) {
      fewest_used_ = used_.size();
      return trimmed;
    }
    std::swap(used_[--fewest_used_], used_.back());
    madvise(used_.back(), stack_size_, MADV_DONTNEED);
    clean_.push_back(used_.back());
    used_.pop_back();
  }
}

}  // namespace eleventh::detail
