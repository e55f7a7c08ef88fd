#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "loadgen/base/clock.h"

namespace eleventh::loadgen {

// How a slow reader reads.
inline constexpr std::size_t kSlowReadSize = 4096;
inline constexpr Duration kSlowReadPause = 500ms;

// Starts small, so that a held stream takes little memory, and grows while reads fill it.
class ReadBuffer {
 public:
  std::span<char> prepare(bool slow) {
    if (slow) {
      bytes_.resize(kSlowReadSize);
    } else if (was_filled_ && bytes_.size() < kLargest) {
      bytes_.resize(bytes_.size() * 4);
    }
    return bytes_;
  }

  std::string_view received(std::size_t size) {
    was_filled_ = size == bytes_.size();
    return {bytes_.data(), size};
  }

 private:
  static constexpr std::size_t kSmallest = 1024;
  static constexpr std::size_t kLargest = 65536;

  std::vector<char> bytes_ = std::vector<char>(kSmallest);
  bool was_filled_ = false;
};

}  // namespace eleventh::loadgen
