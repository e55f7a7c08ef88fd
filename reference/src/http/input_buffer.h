#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

namespace eleventh::detail {

// Bytes received and not yet parsed. An empty one holds no memory: its block goes to the next connection on
// this OS thread, so thousands of connections share one warm block.
class InputBuffer {
 public:
  std::string_view view() const { return {block_.get() + begin_, end_ - begin_}; }
  bool empty() const { return begin_ == end_; }

  // Room for more; say how much was used with commit(). Invalidates view().
  std::span<char> prepare() {
    if (!block_) {
      block_ = spare_ ? std::move(spare_) : std::make_unique_for_overwrite<char[]>(kBlockSize);
      capacity_ = kBlockSize;
    } else if (begin_ > 0) {
      std::memmove(block_.get(), block_.get() + begin_, end_ - begin_);
      end_ -= std::exchange(begin_, 0);
    } else if (end_ == capacity_) {
      auto larger = std::make_unique_for_overwrite<char[]>(capacity_ *= 2);
      std::memcpy(larger.get(), block_.get(), end_);
      block_ = std::move(larger);
    }
    return {block_.get() + end_, capacity_ - end_};
  }

  void commit(size_t size) {
    end_ += size;
    consume(0);
  }

  void consume(size_t size) {
    begin_ += size;
    if (!empty() || !block_) return;
    if (capacity_ == kBlockSize) spare_ = std::move(block_);
    block_.reset();
    begin_ = end_ = 0;
  }

 private:
  static constexpr size_t kBlockSize = 16UL << 10;
  static inline thread_local std::unique_ptr<char[]> spare_;

  std::unique_ptr<char[]> block_;
  size_t capacity_ = 0;
  size_t begin_ = 0;
  size_t end_ = 0;
};

}  // namespace eleventh::detail
