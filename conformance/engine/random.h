#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace eleventh::conformance {

// The source of one case's choices (SplitMix64), the same on every platform for one seed.
class Random {
 public:
  // `size` grows from 0 to 100 over the cases of a property.
  Random(std::uint64_t seed, int size) : state_(seed), size_(size) {}

  // From `least` to `most`, both included.
  int between(int least, int most) {
    return least + static_cast<int>(next() % static_cast<std::uint64_t>(most - least + 1));
  }
  // The same, but `most` is within reach only at full size.
  int sized(int least, int most) { return between(least, least + ((most - least) * size_ + 99) / 100); }
  bool percent(int chance) { return between(1, 100) <= chance; }

  template <typename Choices>
  auto pick(const Choices& choices) {
    return *std::next(std::begin(choices), between(0, static_cast<int>(std::size(choices)) - 1));
  }
  template <typename Choice>
  Choice pick(std::initializer_list<Choice> choices) {
    return *(choices.begin() + between(0, static_cast<int>(choices.size()) - 1));
  }

 private:
  std::uint64_t next() {
    auto bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31U);
  }

  std::uint64_t state_;
  int size_;
};

}  // namespace eleventh::conformance
