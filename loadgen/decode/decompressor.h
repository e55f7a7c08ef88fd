#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace eleventh::loadgen {

// Undoes a Content-Encoding piece by piece, in bounded memory.
class Decompressor {
 public:
  // One piece may grow to no more than this, so that it cannot hold up all other users.
  static constexpr std::size_t kMostOutput = std::size_t{64} << 20U;

  // For gzip, deflate, br and zstd. Null for any other.
  static std::unique_ptr<Decompressor> create(std::string_view encoding);

  Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  virtual ~Decompressor() = default;

  // Hands over all that `bytes` complete. Returns false if they are damaged or grow too much.
  bool feed(std::string_view bytes, const std::function<void(std::string_view)>& on_output);

 private:
  // Takes what it can from `input`, and returns how much it wrote, or nothing for damaged input.
  virtual std::optional<std::size_t> decompress(std::string_view& input, std::span<unsigned char> output) = 0;
};

}  // namespace eleventh::loadgen
